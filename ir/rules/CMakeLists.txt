add_custom_command(OUTPUT parser.c parser.h
                   COMMAND ${BISON_EXECUTABLE} -Wall ${GOPT_WERROR} -d -o parser.c
                           ${CMAKE_CURRENT_SOURCE_DIR}/parser.y
                   DEPENDS parser.y VERBATIM)
# Bison's skeleton counts errors and never reads the count.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/parser.c PROPERTIES
                            COMPILE_OPTIONS -Wno-unused-but-set-variable)
add_custom_command(OUTPUT lexer.c
                   COMMAND ${GOPT_RE2C} -W ${GOPT_WERROR} --no-generation-date -o lexer.c
                           ${CMAKE_CURRENT_SOURCE_DIR}/lexer.re
                   DEPENDS lexer.re VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c)
gopt_layer(gopt-rules SOURCES ${sources} lexer.c parser.c parser.h USES gopt-ir)
