/* The input is an engine, with or without the zeros after its header. Its length and checksums are
 * put right, so that mutations reach the tables. The runtime opens it as far as choosing its code,
 * which is never loaded; then gopt-engine's inspect and diff read the annexes. */
#include "fuzz.h"
#include "runtime/code.h"
#include "runtime/format/checksum.h"
#include "runtime/format/host.h"
#include "runtime/gate/commands.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The linker puts this in the place of loaded_code_open. */
__typeof__(loaded_code_open) __wrap_loaded_code_open;

GoptStatus __wrap_loaded_code_open(LoadedCode *code, const EngineFile *file)
{
    ErrorText why_not = {""};
    for (int i = 0; i < file->code_count; i++)
        engine_host_match(&file->codes[i], &why_not);
    *code = (LoadedCode){.target = file->codes[0].target, .descriptor = -1};
    return GOPT_OK;
}

static const char *repaired_file(const uint8_t *data, size_t size)
{
    EngineHeader header;
    if (size < sizeof header)
        return input_file(data, size);
    memcpy(&header, data, sizeof header);
    size_t start = size < ENGINE_WEIGHTS_OFFSET ? sizeof header : ENGINE_WEIGHTS_OFFSET;
    const uint8_t *body = data + start;
    size -= start;
    if (header.weights_bytes <= size) {
        header.tail_bytes = size - header.weights_bytes;
        header.weights_checksum = engine_checksum(body, header.weights_bytes);
        header.tail_checksum = engine_checksum(body + header.weights_bytes, header.tail_bytes);
    }
    header.header_checksum = engine_checksum(&header, offsetof(EngineHeader, header_checksum));

    char *file = calloc(ENGINE_WEIGHTS_OFFSET + size, 1);
    assert(file);
    memcpy(file, &header, sizeof header);
    memcpy(file + ENGINE_WEIGHTS_OFFSET, body, size);
    const char *path = input_file(file, ENGINE_WEIGHTS_OFFSET + size);
    free(file);
    return path;
}

static void print_tensor(const GoptTensorInfo *info)
{
    printf("%s: %s", info->name, gopt_type_name(info->type));
    for (int d = 0; d < info->rank; d++)
        printf(" %s", info->shape[d] == GOPT_DYNAMIC ? info->dim_names[d] : "fixed");
    putchar('\n');
}

static void open_engine(const char *path)
{
    GoptEngine *engine = NULL;
    if (gopt_engine_open(path, NULL, &engine) != GOPT_OK) {
        assert(!engine && *gopt_last_error());
        puts(gopt_last_error());
        return;
    }
    printf("opened for %s\n", gopt_engine_target(engine));
    for (int i = 0; i < gopt_engine_input_count(engine); i++)
        print_tensor(gopt_engine_input(engine, i));
    for (int i = 0; i < gopt_engine_output_count(engine); i++)
        print_tensor(gopt_engine_output(engine, i));
    gopt_engine_close(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = repaired_file(data, size);
    open_engine(path);
    GateOptions options = {{path, path}, .json = size % 2};
    if (command_inspect(&options))
        command_diff(&options);
    return 0;
}
