# The target `package`, which makes a .deb of all that is installed. dpkg-shlibdeps finds the
# libraries that are linked. What is run, or opened on demand, is listed here.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "gopt maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
file(WRITE ${staging}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${staging}/triggers)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/CompressManuals.cmake)

# Signatures need libsodium, GPUs the driver, and ImageDecoder a library for each format.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libsodium26 | libsodium23")
set(suggested libcuda1 libopenjp2-7 libpng16-16 libsdl2-image-2.0-0 "libtiff6 | libtiff5"
              libturbojpeg0 libwebp7 minisign)

if(GOPT_RUNTIME_ONLY)
    set(CPACK_PACKAGE_NAME gopt-runtime)
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runtime for the engines that gopt compiles")
    set(CPACK_PACKAGE_DESCRIPTION
        "The programs gopt-run and gopt-engine, and libgopt-runtime with its headers.
They run compiled ONNX models, and need no LLVM.")
else()
    set(CPACK_PACKAGE_DESCRIPTION
        "gopt compiles ONNX models into engines: native code and packed weights, for
x86-64, AArch64 and NVIDIA GPUs. This package has the compiler and the runtime,
as programs and as C libraries.")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS lld-${llvm_major})
    list(APPEND suggested graphviz nvidia-cuda-toolkit)
    set(CPACK_DEBIAN_PACKAGE_PROVIDES "gopt-runtime (= ${PROJECT_VERSION})")
    set(CPACK_DEBIAN_PACKAGE_CONFLICTS gopt-runtime)
    set(CPACK_DEBIAN_PACKAGE_REPLACES gopt-runtime)
endif()
list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

include(CPack)
