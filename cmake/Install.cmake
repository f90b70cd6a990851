# What `cmake --install` installs. Every file finds the others by a relative path, so the prefix can
# be chosen late, and moved afterwards.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(staging ${PROJECT_BINARY_DIR}/staging)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gopt)
set(pkg_config_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
foreach(folder LIBDIR INCLUDEDIR)
    file(RELATIVE_PATH relative_${folder} ${pkg_config_folder} ${CMAKE_INSTALL_FULL_${folder}})
endforeach()

# gopt_install_library(TARGET NAME EXPORTED DESCRIPTION HEADERS...): libNAME.so, which is NAME to
# pkg-config and gopt::EXPORTED to CMake.
function(gopt_install_library target name exported description)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} EXPORT_NAME ${exported}
                          SOVERSION ${PROJECT_VERSION_MAJOR})
    install(TARGETS ${target} EXPORT gopt LIBRARY INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(FILES ${ARGN} TYPE INCLUDE)
    configure_file(cmake/library.pc.in ${staging}/${name}.pc @ONLY)
    install(FILES ${staging}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

gopt_install_library(gopt-runtime gopt-runtime runtime "Runs the engines that gopt compiles"
                     runtime/gopt-runtime.h runtime/gopt-plugin.h)
install(TARGETS gopt-run gopt-engine)

if(TARGET libgopt)
    gopt_install_library(libgopt gopt gopt "${PROJECT_DESCRIPTION}" frontend/driver/gopt.h)
    install(TARGETS gopt)
    install(DIRECTORY docs/ TYPE DOC)
    # One search path serves the build and the installation. To leave room for another, CMake would
    # pad the build's with an empty entry, which means the user's working folder.
    set_target_properties(gopt libgopt PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(gopt PROPERTIES INSTALL_RPATH "$ORIGIN/${libraries};$ORIGIN/../lib")
    if(NOT CMAKE_INSTALL_PREFIX STREQUAL /usr)
        # An LLVM outside the loader's folders stays where it was found.
        set_target_properties(libgopt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
endif()

install(EXPORT gopt NAMESPACE gopt:: FILE goptConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${staging}/goptConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${staging}/goptConfigVersion.cmake DESTINATION ${cmake_folder})

gopt_install_help(${CMAKE_INSTALL_MANDIR} ${CMAKE_INSTALL_DATADIR})
gopt_install_licences(${CMAKE_INSTALL_DOCDIR}/licences ${GOPT_XXHASH}/xxhash.h)
