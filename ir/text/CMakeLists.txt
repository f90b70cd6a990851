set(generated ${CMAKE_CURRENT_BINARY_DIR})
bison_target(grammar grammar.y ${generated}/grammar.c DEFINES_FILE ${generated}/grammar.h
             COMPILE_FLAGS "-Wall ${GOPT_WERROR}")
# Bison's skeleton counts errors and never reads the count.
set_source_files_properties(${generated}/grammar.c PROPERTIES
                            COMPILE_OPTIONS -Wno-unused-but-set-variable)
add_custom_command(OUTPUT ${generated}/lexer.c DEPENDS lexer.re
                   COMMAND ${GOPT_RE2C} -W ${GOPT_WERROR} --no-generation-date
                           -o ${generated}/lexer.c ${CMAKE_CURRENT_SOURCE_DIR}/lexer.re)

file(GLOB sources CONFIGURE_DEPENDS *.c)
gopt_layer(gopt-text SOURCES ${sources} ${BISON_grammar_OUTPUTS} ${generated}/lexer.c USES gopt-ir)
target_link_libraries(gopt-text PRIVATE gopt-common)
