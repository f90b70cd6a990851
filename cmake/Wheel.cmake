# What the wheel holds. scikit-build-core sets SKBUILD, and installs into site-packages.
#
# libgopt has LLVM, lld and the C++ library linked in and exports none of them, so they cannot clash
# with another copy in the process.

# lld starts every target that LLVM was built with, and can load Polly, but needs them only for
# bitcode, which it never gets here.
ask_llvm_config(unused_targets --targets-built)
list(REMOVE_ITEM unused_targets ${llvm_targets})
set(unused _Z18getPollyPluginInfov)
foreach(target ${unused_targets})
    foreach(part Target TargetInfo TargetMC AsmPrinter AsmParser)
        list(APPEND unused LLVMInitialize${target}${part})
    endforeach()
endforeach()
list(TRANSFORM unused REPLACE ".+" "LINKER:--defsym=\\0=lld_unused_part")

enable_language(CXX)
add_library(gopt-lld OBJECT backend/lld/entry.cpp)
target_compile_features(gopt-lld PRIVATE cxx_std_17)
# The common options are C's.
set_target_properties(gopt-lld PROPERTIES COMPILE_OPTIONS -fno-rtti)
target_link_libraries(gopt-lld PRIVATE llvm-c)

target_link_libraries(libgopt PRIVATE gopt-lld ${GOPT_LLD_ELF} ${GOPT_LLD_Common} llvm-c)
target_link_options(libgopt PRIVATE ${unused} -static-libstdc++ -static-libgcc
                                    LINKER:--gc-sections,-z,defs)
add_executable(gopt-link backend/lld/main.c)
target_link_libraries(gopt-link PRIVATE libgopt)

set(modules gopt-python-runtime gopt-python-libgopt)
set_target_properties(libgopt PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(${modules} PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(gopt gopt-link PROPERTIES INSTALL_RPATH $ORIGIN)
# The older kind of path comes before LD_LIBRARY_PATH, which may lead to another libgopt. auditwheel
# wants each module to name the C library, even one that calls none of it.
set_property(TARGET ${modules} gopt gopt-link APPEND PROPERTY LINK_OPTIONS
             LINKER:--disable-new-dtags,--no-as-needed)

install(TARGETS ${modules} DESTINATION gopt)
install(TARGETS libgopt LIBRARY DESTINATION gopt/lib NAMELINK_SKIP)
install(TARGETS gopt gopt-link DESTINATION gopt/lib)
install(TARGETS gopt-run gopt-engine DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(FILES utils/install/_gopt_program.py DESTINATION .)
install(FILES utils/install/run_module.py DESTINATION gopt RENAME __main__.py)
gopt_install_help(${SKBUILD_DATA_DIR}/share/man ${SKBUILD_DATA_DIR}/share)

gopt_install_licences(${SKBUILD_METADATA_DIR}/licenses ${llvm_headers}/llvm-c/Core.h ${GOPT_LLD_ELF}
                      ${GOPT_PROTOBUF_C} ${GOPT_ZSTD} ${GOPT_XXHASH}/xxhash.h ${cxx_library})
