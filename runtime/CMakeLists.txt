add_subdirectory(format)
add_subdirectory(cli)

find_package(Threads REQUIRED)
set(runtime_uses gopt-format Threads::Threads ${CMAKE_DL_LIBS})

# gopt's own programs link the static form, so that each is one file that can be copied.
gopt_layer(gopt-runtime-static
           SOURCES buffer.c code.c cores.c engine.c library.c observe.c plugin_file.c plugins.c
           pool.c profiles.c session.c signature.c sites.c sizes.c state.c status.c
           cuda/device.c cuda/driver.c cuda/graphs.c cuda/queue.c cuda/request.c
           image/bitmaps.c image/decode.c image/jpeg.c image/jpeg2000.c image/png.c image/tiff.c
           image/webp.c
           USES ${runtime_uses})

add_library(gopt-runtime SHARED $<TARGET_OBJECTS:gopt-runtime-static>)
set_target_properties(gopt-runtime PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(gopt-runtime PRIVATE ${runtime_uses})
configure_file(gopt-runtime.h ${PROJECT_BINARY_DIR}/include/gopt-runtime.h COPYONLY)
configure_file(gopt-plugin.h ${PROJECT_BINARY_DIR}/include/gopt-plugin.h COPYONLY)

add_library(gopt-example-plugin MODULE example/gate.c)
target_include_directories(gopt-example-plugin PRIVATE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(gopt-example-plugin PRIVATE ${CMAKE_DL_LIBS})

# gopt, which runs engines to verify and to calibrate, shares this with gopt-run and gopt-engine.
gopt_layer(gopt-arrays SOURCES cli/tensor.c USES gopt-runtime-static gopt-cli m)

add_executable(gopt-run run/against.c run/bench.c run/corners.c run/history.c run/inputs.c run/main.c
               run/open.c run/options.c run/outputs.c run/peak.c run/profile.c cli/report.c
               run/sample.c)
target_link_libraries(gopt-run PRIVATE gopt-arrays)
target_compile_definitions(gopt-run PRIVATE PROGRAM="gopt-run")

add_subdirectory(gate)
