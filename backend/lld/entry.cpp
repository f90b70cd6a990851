/* lld's ELF port has only a C++ interface. */
#include "entry.h"

#include <lld/Common/Driver.h>
#include <lld/Common/ErrorHandler.h>

LLD_HAS_DRIVER(elf)

void gopt_private_link(int argc, char **argv)
{
    std::vector<const char *> arguments(argv, argv + argc);
    bool ok = lld::elf::link(arguments, llvm::outs(), llvm::errs(), /*exitEarly=*/true,
                             /*disableOutput=*/false);
    lld::exitLld(ok ? 0 : 1);
}

void lld_unused_part(void)
{
}
