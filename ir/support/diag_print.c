/* Apart from the rest, so that libgopt does not link it. */
#include "ir/support/diag.h"

#include <stdio.h>

void diag_print(void *user, Severity severity, Loc loc, const char *message)
{
    Text lines = {0};
    diag_format(&lines, user, severity, loc, message);
    fputs(text_string(&lines), stderr);
    text_release(&lines);
}
