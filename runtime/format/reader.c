/* Decodes what layout.h describes. Checksums come first, so that damage is called damage; the
 * decoder still checks every length and number, since a checksum can be right for wrong contents.
 */
#include "runtime/format/reader.h"

#include "runtime/format/checksum.h"
#include "runtime/format/element.h"
#include "runtime/format/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A failure sticks, and later reads give zeros, so it is enough to test once at the end. */
typedef struct Cursor {
    const char *at;
    size_t left;
    bool failed;
} Cursor;

static const char *take(Cursor *in, size_t bytes)
{
    in->failed |= bytes > in->left;
    if (in->failed)
        return NULL;
    in->at += bytes;
    in->left -= bytes;
    return in->at - bytes;
}

static int64_t get_number(Cursor *in, int64_t least, int64_t most)
{
    int64_t number = 0;
    const char *bytes = take(in, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    in->failed |= number < least || number > most;
    return in->failed ? 0 : number;
}

static const char *get_blob(Cursor *in, size_t *bytes)
{
    *bytes = (size_t)get_number(in, 0, INT64_MAX);
    return take(in, *bytes);
}

static const char *get_string(Cursor *in)
{
    size_t bytes = 0;
    const char *string = get_blob(in, &bytes);
    in->failed |= !string || bytes == 0 || string[bytes - 1] != '\0';
    return in->failed ? "" : string;
}

static int32_t get_type(Cursor *in)
{
    int32_t type = (int32_t)get_number(in, 0, INT32_MAX);
    in->failed |= !engine_element(type);
    return type;
}

/* Reads the length of a list, and allocates its items. */
static void *begin_list(Cursor *in, size_t item_bytes, int32_t *count)
{
    size_t most = in->left / sizeof(int64_t);
    *count = (int32_t)get_number(in, 0, most < INT32_MAX ? (int64_t)most : INT32_MAX);
    void *items = calloc((size_t)*count + 1, item_bytes);
    if (!items) {
        in->failed = true;
        *count = 0;
    }
    return items;
}

static const char **get_strings(Cursor *in, int32_t *count)
{
    const char **strings = begin_list(in, sizeof *strings, count);
    for (int i = 0; i < *count; i++)
        strings[i] = get_string(in);
    return strings;
}

static EngineInput *get_inputs(Cursor *in, int32_t symbol_count, int32_t *count)
{
    EngineInput *inputs = begin_list(in, sizeof *inputs, count);
    for (int i = 0; i < *count; i++) {
        EngineInput *input = &inputs[i];
        input->name = get_string(in);
        input->type = get_type(in);
        input->rank = (int32_t)get_number(in, 0, GOPT_MAX_RANK);
        for (int d = 0; d < input->rank; d++) {
            input->dims[d].symbol = (int32_t)get_number(in, ENGINE_NO_SYMBOL, symbol_count - 1);
            input->dims[d].size = get_number(in, 0, INT64_MAX);
        }
        input->index_limit = get_number(in, 0, INT64_MAX);
    }
    return inputs;
}

static EngineOutput *get_outputs(Cursor *in, int32_t *count)
{
    EngineOutput *outputs = begin_list(in, sizeof *outputs, count);
    for (int i = 0; i < *count; i++) {
        EngineOutput *output = &outputs[i];
        output->name = get_string(in);
        output->type = get_type(in);
        output->rank = (int32_t)get_number(in, 0, GOPT_MAX_RANK);
        for (int d = 0; d < output->rank; d++)
            output->dims[d] = get_string(in);
    }
    return outputs;
}

static void get_code(Cursor *in, EngineCode *code)
{
    code->target = get_string(in);
    code->architecture = get_string(in);
    code->features = get_string(in);
    code->image = get_blob(in, &code->image_bytes);
}

static void get_sides(Cursor *in, const EngineTables *tables)
{
    get_number(in, tables->input_count, tables->input_count);
    for (int i = 0; i < tables->input_count; i++)
        ((EngineInput *)tables->inputs)[i].on_device = get_number(in, 0, 1);
    get_number(in, tables->output_count, tables->output_count);
    for (int i = 0; i < tables->output_count; i++)
        ((EngineOutput *)tables->outputs)[i].on_device = get_number(in, 0, 1);
}

static EngineGpuModule *get_gpu_modules(Cursor *in, int32_t *count)
{
    EngineGpuModule *modules = begin_list(in, sizeof *modules, count);
    for (int i = 0; i < *count; i++) {
        modules[i].ptx = get_string(in);
        modules[i].cubin = get_blob(in, &modules[i].cubin_bytes);
    }
    return modules;
}

static EngineGpuKernel *get_gpu_kernels(Cursor *in, int32_t module_count, int32_t *count)
{
    EngineGpuKernel *kernels = begin_list(in, sizeof *kernels, count);
    for (int i = 0; i < *count; i++) {
        kernels[i].name = get_string(in);
        kernels[i].module = (int32_t)get_number(in, 0, module_count - 1);
        kernels[i].threads = (int32_t)get_number(in, 1, INT32_MAX);
        kernels[i].shared_bytes = (int32_t)get_number(in, 0, INT32_MAX);
    }
    return kernels;
}

static void get_gpu(Cursor *in, EngineFile *file)
{
    EngineGpu *gpu = &file->tables.gpu;
    gpu->target = get_string(in);
    gpu->sm = (int32_t)get_number(in, 0, INT32_MAX);
    gpu->weights_bytes = (uint64_t)get_number(in, 0, (int64_t)file->weights_bytes);
    gpu->checks = get_number(in, 0, 1);
    gpu->copies = get_number(in, 0, 1);
    get_sides(in, &file->tables);
    gpu->modules = get_gpu_modules(in, &gpu->module_count);
    gpu->kernels = get_gpu_kernels(in, gpu->module_count, &gpu->kernel_count);
}

/* Returns false for a malformed section, or a second one of a kind that is unique. */
static bool decode_section(EngineFile *file, uint64_t kind, Cursor *in)
{
    EngineTables *tables = &file->tables;
    switch (kind) {
    case ENGINE_SECTION_SYMBOLS:
        if (tables->symbols)
            return false;
        tables->symbols = get_strings(in, &tables->symbol_count);
        break;
    case ENGINE_SECTION_INPUTS:
        if (tables->inputs)
            return false;
        tables->inputs = get_inputs(in, tables->symbol_count, &tables->input_count);
        break;
    case ENGINE_SECTION_OUTPUTS:
        if (tables->outputs)
            return false;
        tables->outputs = get_outputs(in, &tables->output_count);
        break;
    case ENGINE_SECTION_LABELS:
        if (tables->labels)
            return false;
        tables->labels = get_strings(in, &tables->label_count);
        break;
    case ENGINE_SECTION_FAULTS:
        if (tables->faults)
            return false;
        tables->faults = get_strings(in, &tables->fault_count);
        break;
    case ENGINE_SECTION_CODE: get_code(in, &file->codes[file->code_count++]); break;
    case ENGINE_SECTION_GPU:
        if (tables->gpu.target)
            return false;
        get_gpu(in, file);
        break;
    default: break;
    }
    return !in->failed;
}

static bool decode_tail(EngineFile *file, Cursor tail, uint32_t section_count)
{
    const char *table = take(&tail, section_count * sizeof(EngineSection));
    if (!table)
        return false;
    file->codes = calloc((size_t)section_count + 1, sizeof *file->codes);
    if (!file->codes)
        return false;
    for (uint32_t i = 0; i < section_count; i++) {
        EngineSection section;
        memcpy(&section, table + i * sizeof section, sizeof section);
        if (section.offset > tail.left || section.bytes > tail.left - section.offset)
            return false;
        Cursor in = {tail.at + section.offset, section.bytes, false};
        if (!decode_section(file, section.kind, &in))
            return false;
    }
    const EngineTables *tables = &file->tables;
    return tables->symbols && tables->inputs && tables->outputs && tables->faults &&
           file->code_count > 0;
}

static bool damaged(ErrorText *error, const char *part)
{
    return error_text_set(error, "the engine is damaged in its %s; copy or compile it again", part);
}

static bool check_header(const char *data, size_t bytes, EngineHeader *header, ErrorText *error)
{
    if (bytes < sizeof header->magic || memcmp(data, ENGINE_MAGIC, sizeof header->magic) != 0)
        return error_text_set(error, "this is not an engine; `gopt MODEL.onnx` makes one");
    if (bytes < sizeof *header)
        return error_text_set(error, "the engine is cut off after %zu bytes", bytes);
    memcpy(header, data, sizeof *header);
    if (header->version < ENGINE_FIRST_VERSION || header->version > ENGINE_NEWEST_VERSION)
        return error_text_set(error,
                              "the engine has format version %" PRIu32
                              ", but this runtime reads versions up to %d; compile the model again",
                              header->version, ENGINE_NEWEST_VERSION);
    if (header->header_checksum != engine_checksum(header, offsetof(EngineHeader, header_checksum)))
        return damaged(error, "header");

    uint64_t wanted = 0;
    if (__builtin_add_overflow(header->weights_bytes, header->tail_bytes, &wanted) ||
        __builtin_add_overflow(wanted, ENGINE_WEIGHTS_OFFSET, &wanted))
        return damaged(error, "header");
    if (bytes != wanted)
        return error_text_set(error, "the engine is %s: it has %zu bytes instead of %" PRIu64,
                              bytes < wanted ? "cut off" : "too long", bytes, wanted);
    for (size_t i = sizeof *header; i < ENGINE_WEIGHTS_OFFSET; i++)
        if (data[i] != 0)
            return damaged(error, "header");
    return true;
}

static bool check_and_decode(EngineFile *file, bool check_weights, ErrorText *error)
{
    const char *data = file->mapping;
    EngineHeader header = {0};
    if (!check_header(data, file->mapping_bytes, &header, error))
        return false;
    file->weights = data + ENGINE_WEIGHTS_OFFSET;
    file->weights_bytes = header.weights_bytes;
    file->tables.decodes_images = header.version >= ENGINE_VERSION_WITH_IMAGES;

    Cursor tail = {data + ENGINE_WEIGHTS_OFFSET + header.weights_bytes, header.tail_bytes, false};
    if (engine_checksum(tail.at, tail.left) != header.tail_checksum)
        return damaged(error, "tables or code");
    if (!decode_tail(file, tail, header.section_count))
        return error_text_set(error, "the engine's tables are malformed; compile the model again");
    if (check_weights &&
        engine_checksum(file->weights, file->weights_bytes) != header.weights_checksum)
        return damaged(error, "weights");
    return true;
}

/* An empty file gets no mapping. */
static bool map_file(EngineFile *file, int descriptor, bool populate, ErrorText *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return error_text_set(error, "cannot read the engine: it is not a regular file");
    if (status.st_size == 0)
        return true;
    int flags = MAP_PRIVATE | (populate ? MAP_POPULATE : 0);
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, flags, descriptor, 0);
    if (mapping == MAP_FAILED)
        return error_text_set(error, "cannot map the engine: %s", strerror(errno));
    file->mapping = mapping;
    file->mapping_bytes = (size_t)status.st_size;
    return true;
}

EngineOpenResult engine_file_open(EngineFile *file, const char *path, bool check_weights,
                                  ErrorText *error)
{
    *file = (EngineFile){0};
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        error_text_set(error, "cannot read the engine: %s", strerror(errno));
        return ENGINE_UNREADABLE;
    }
    bool is_mapped = map_file(file, descriptor, check_weights, error);
    close(descriptor);
    if (!is_mapped)
        return ENGINE_UNREADABLE;
    if (check_and_decode(file, check_weights, error))
        return ENGINE_OPENED;
    engine_file_close(file);
    return ENGINE_INVALID;
}

void engine_file_close(EngineFile *file)
{
    free((void *)file->tables.symbols);
    free((void *)file->tables.inputs);
    free((void *)file->tables.outputs);
    free((void *)file->tables.faults);
    free((void *)file->tables.labels);
    free((void *)file->tables.gpu.modules);
    free((void *)file->tables.gpu.kernels);
    free(file->codes);
    if (file->mapping)
        munmap(file->mapping, file->mapping_bytes);
    *file = (EngineFile){0};
}
