/* No caller has to check for failure. */
#include "runtime/gate/memory.h"

#include "runtime/cli/flags.h"
#include "runtime/cli/report.h"

#include <stdlib.h>

static void *require_memory(void *memory)
{
    if (memory)
        return memory;
    report_out_of_memory();
    exit(CLI_EXIT_FAILED);
}

void *allocate(int count, size_t item_bytes)
{
    return require_memory(calloc((size_t)count + 1, item_bytes));
}

FILE *phrase_begin(Phrase *phrase)
{
    return phrase->out = require_memory(open_memstream(&phrase->text, &phrase->length));
}

char *phrase_end(Phrase *phrase)
{
    bool failed = ferror(phrase->out);
    return require_memory(fclose(phrase->out) != 0 || failed ? NULL : phrase->text);
}
