file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
gopt_layer(gopt-driver SOURCES ${sources}
           USES gopt-onnx gopt-backend gopt-lowering gopt-text gopt-arrays)

add_executable(gopt main.c)
target_link_libraries(gopt PRIVATE gopt-driver)
