/* lld as a part of the wheel's libgopt, where it shares LLVM with the compiler. The program
 * gopt-link calls it, since lld has global state and ends the process. */
#ifndef GOPT_BACKEND_LLD_ENTRY_H
#define GOPT_BACKEND_LLD_ENTRY_H

#ifdef __cplusplus
extern "C" {
#endif

/* Takes the command line of ld.lld, and exits with its status. */
__attribute__((visibility("default"), noreturn)) void gopt_private_link(int argc, char **argv);

/* Stands for the parts of LLVM that lld names, but calls on only to compile bitcode. */
void lld_unused_part(void);

#ifdef __cplusplus
}
#endif

#endif
