/* The input is an ONNX model. Its external data can be in the file `input`, which is itself. */
#include "frontend/onnx/import.h"
#include "fuzz.h"
#include "modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The options follow from the size, so that an input is a file that gopt itself reads. */
    ImportOptions options = {.for_export = size % 2, .mutable_initializers = size % 8 < 2};
    options.contents = (Bytes){data, size};
    Context *ctx = open_context();
    examine_module(ctx, onnx_import(ctx, input_file(data, size), options));
    context_destroy(ctx);
    return 0;
}
