# gopt_install_help(MANUAL_FOLDER DATA_FOLDER)
#
# Installs each program's manual page and bash completion. Both come from its --help, so a flag is
# written only in the program's table. A cross build cannot ask, and has no manual pages.
function(gopt_install_help manuals data)
    set(summary_gopt "compile or simplify an ONNX model")
    set(summary_gopt-run "run and time an engine that gopt compiled")
    set(summary_gopt-engine "inspect, verify and compare engines that gopt compiled")
    set(scripts ${PROJECT_SOURCE_DIR}/utils/install)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
    foreach(program gopt gopt-run gopt-engine)
        if(NOT TARGET ${program})
            continue()
        endif()
        install(FILES ${scripts}/completion.bash RENAME ${program}
                DESTINATION ${data}/bash-completion/completions)
        if(CMAKE_CROSSCOMPILING)
            continue()
        endif()
        set(page ${PROJECT_BINARY_DIR}/man/${program}.1)
        add_custom_command(OUTPUT ${page}
                           COMMAND ${program} --help > ${page}.help
                           COMMAND awk -v name=${program} -v version=${PROJECT_VERSION}
                                   -v summary=${summary_${program}} -f ${scripts}/manual.awk
                                   ${page}.help > ${page}
                           DEPENDS ${program} ${scripts}/manual.awk VERBATIM)
        add_custom_target(${program}-manual ALL DEPENDS ${page})
        install(FILES ${page} DESTINATION ${manuals}/man1)
    endforeach()
endfunction()
