/* The program gopt, which lends the library its streams. */
#include "gopt.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    GoptCompileOptions options = {sizeof options, .output = stdout, .log = stderr};
    GoptCompileStatus status = gopt_compile((const char *const *)argv + (argc > 0), &options, NULL);
    /* A script or a test must not take a fault in gopt for a refusal of its input. */
    if (status == GOPT_COMPILE_INTERNAL)
        abort();
    return status == GOPT_COMPILE_MEMORY ? GOPT_COMPILE_FAILED : (int)status;
}
