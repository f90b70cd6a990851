add_subdirectory(onnx)
add_subdirectory(driver)
add_subdirectory(python)
