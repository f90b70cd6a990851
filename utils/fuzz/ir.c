/* The input is text IR. Its resources can be in the file `input`, which is itself. */
#include "fuzz.h"
#include "ir/text/parser.h"
#include "modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Source source = {input_file(data, size), (const char *)data, size, .first_line = 1};
    Context *ctx = open_context();
    examine_module(ctx, parse_module(ctx, &source));
    context_destroy(ctx);
    return 0;
}
