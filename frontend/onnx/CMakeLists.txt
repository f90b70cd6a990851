# Outside this layer's binary folder, so that the layers above cannot include the schema's header.
set(schema ${PROJECT_BINARY_DIR}/onnx-schema)
file(MAKE_DIRECTORY ${schema})
add_custom_command(OUTPUT ${schema}/onnx.pb-c.c ${schema}/onnx.pb-c.h
                   COMMAND ${GOPT_PROTOC_C} --c_out=${schema} onnx.proto
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                   DEPENDS onnx.proto)

file(GLOB sources CONFIGURE_DEPENDS *.c)
gopt_layer(gopt-onnx SOURCES ${sources} ${schema}/onnx.pb-c.c USES gopt-graph)
target_include_directories(gopt-onnx PRIVATE ${schema})
target_link_libraries(gopt-onnx PRIVATE ${GOPT_PROTOBUF_C})
