/* gopt-link: the wheel's ld.lld. */
#include "entry.h"

int main(int argc, char **argv)
{
    gopt_private_link(argc, argv);
}
