/* Decodes what layout.h describes. Checksums come first, so that damage is called damage. */
#include "runtime/format/reader.h"

#include "runtime/format/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static EngineInput *get_inputs(Cursor *in, int32_t symbol_count, int32_t *count)
{
    EngineInput *inputs = codec_begin_list(in, sizeof *inputs, count);
    for (int i = 0; i < *count; i++) {
        EngineInput *input = &inputs[i];
        input->name = codec_get_string(in);
        input->type = codec_get_type(in);
        input->rank = (int32_t)codec_get_number(in, 0, GOPT_MAX_RANK);
        for (int d = 0; d < input->rank; d++) {
            input->dims[d].symbol =
                (int32_t)codec_get_number(in, ENGINE_NO_SYMBOL, symbol_count - 1);
            input->dims[d].size = codec_get_number(in, 0, INT64_MAX);
        }
        input->index_limit = codec_get_number(in, 0, INT64_MAX);
    }
    return inputs;
}

static EngineOutput *get_outputs(Cursor *in, int32_t *count)
{
    EngineOutput *outputs = codec_begin_list(in, sizeof *outputs, count);
    for (int i = 0; i < *count; i++) {
        EngineOutput *output = &outputs[i];
        output->name = codec_get_string(in);
        output->type = codec_get_type(in);
        output->rank = (int32_t)codec_get_number(in, 0, GOPT_MAX_RANK);
        for (int d = 0; d < output->rank; d++)
            output->dims[d] = codec_get_string(in);
    }
    return outputs;
}

static void get_code(Cursor *in, EngineCode *code)
{
    code->target = codec_get_string(in);
    code->architecture = codec_get_string(in);
    code->features = codec_get_string(in);
    code->image = codec_get_blob(in, &code->image_bytes);
}

static void get_sides(Cursor *in, const EngineTables *tables)
{
    codec_get_number(in, tables->input_count, tables->input_count);
    for (int i = 0; i < tables->input_count; i++)
        ((EngineInput *)tables->inputs)[i].on_device = codec_get_number(in, 0, 1);
    codec_get_number(in, tables->output_count, tables->output_count);
    for (int i = 0; i < tables->output_count; i++)
        ((EngineOutput *)tables->outputs)[i].on_device = codec_get_number(in, 0, 1);
}

static EngineGpuModule *get_gpu_modules(Cursor *in, int32_t *count)
{
    EngineGpuModule *modules = codec_begin_list(in, sizeof *modules, count);
    for (int i = 0; i < *count; i++) {
        modules[i].ptx = codec_get_string(in);
        modules[i].cubin = codec_get_blob(in, &modules[i].cubin_bytes);
    }
    return modules;
}

static EngineGpuKernel *get_gpu_kernels(Cursor *in, int32_t module_count, int32_t *count)
{
    EngineGpuKernel *kernels = codec_begin_list(in, sizeof *kernels, count);
    for (int i = 0; i < *count; i++) {
        kernels[i].name = codec_get_string(in);
        kernels[i].module = (int32_t)codec_get_number(in, 0, module_count - 1);
        kernels[i].threads = (int32_t)codec_get_number(in, 1, INT32_MAX);
        kernels[i].shared_bytes = (int32_t)codec_get_number(in, 0, INT32_MAX);
    }
    return kernels;
}

static void get_gpu(Cursor *in, EngineFile *file)
{
    EngineGpu *gpu = &file->tables.gpu;
    gpu->target = codec_get_string(in);
    gpu->sm = (int32_t)codec_get_number(in, 0, INT32_MAX);
    gpu->weights_bytes = (uint64_t)codec_get_number(in, 0, (int64_t)file->weights_bytes);
    gpu->checks = codec_get_number(in, 0, 1);
    gpu->copies = codec_get_number(in, 0, 1);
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
        tables->symbols = codec_get_strings(in, &tables->symbol_count);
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
        tables->labels = codec_get_strings(in, &tables->label_count);
        break;
    case ENGINE_SECTION_FAULTS:
        if (tables->faults)
            return false;
        tables->faults = codec_get_strings(in, &tables->fault_count);
        break;
    case ENGINE_SECTION_CODE: get_code(in, &file->codes[file->code_count++]); break;
    case ENGINE_SECTION_GPU:
        if (tables->gpu.target)
            return false;
        get_gpu(in, file);
        break;
    default:
        ((EngineAnnex *)tables->annexes)[tables->annex_count++] =
            (EngineAnnex){kind, in->at, in->left};
        break;
    }
    return !in->failed;
}

static bool decode_tail(EngineFile *file, Cursor tail, uint32_t section_count)
{
    const char *table = codec_get_bytes(&tail, section_count * sizeof(EngineSection));
    if (!table)
        return false;
    file->codes = calloc((size_t)section_count + 1, sizeof *file->codes);
    file->tables.annexes = calloc((size_t)section_count + 1, sizeof(EngineAnnex));
    if (!file->codes || !file->tables.annexes)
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
    bool is_sound =
        header->header_checksum == engine_checksum(header, offsetof(EngineHeader, header_checksum));
    if (header->version > ENGINE_NEWEST_VERSION)
        return error_text_set(error,
                              "the engine is %stoo new: it has format version %" PRIu32
                              ", but this runtime reads versions up to %d; update the runtime, or "
                              "compile the model again",
                              is_sound ? "" : "damaged or ", header->version,
                              ENGINE_NEWEST_VERSION);
    if (!is_sound || header->version < ENGINE_FIRST_VERSION)
        return damaged(error, "header");

    uint64_t wanted = 0;
    if (__builtin_add_overflow(header->weights_bytes, header->tail_bytes, &wanted) ||
        __builtin_add_overflow(wanted, ENGINE_WEIGHTS_OFFSET, &wanted))
        return damaged(error, "header");
    if (bytes != wanted)
        return error_text_set(error, "the engine is %s: it has %zu bytes instead of %" PRIu64,
                              bytes < wanted ? "cut off" : "too long", bytes, wanted);
    const char *zeros = data + sizeof *header;
    return (!*zeros && !memcmp(zeros, zeros + 1, ENGINE_WEIGHTS_OFFSET - sizeof *header - 1)) ||
           damaged(error, "header");
}

static bool check_sums(EngineFile *file, bool check_weights, ErrorText *error)
{
    const char *data = file->mapping;
    EngineHeader header = {0};
    if (!check_header(data, file->mapping_bytes, &header, error))
        return false;
    file->version = header.version;
    file->weights = data + ENGINE_WEIGHTS_OFFSET;
    file->weights_bytes = header.weights_bytes;
    const char *tail = data + ENGINE_WEIGHTS_OFFSET + header.weights_bytes;
    if (engine_checksum(tail, header.tail_bytes) != header.tail_checksum)
        return damaged(error, "tables or code");
    if (check_weights &&
        engine_checksum(file->weights, file->weights_bytes) != header.weights_checksum)
        return damaged(error, "weights");
    return true;
}

bool engine_file_decode(EngineFile *file, ErrorText *error)
{
    size_t start = ENGINE_WEIGHTS_OFFSET + file->weights_bytes;
    Cursor tail = {(const char *)file->mapping + start, file->mapping_bytes - start, false};
    return decode_tail(file, tail, ((const EngineHeader *)file->mapping)->section_count) ||
           error_text_set(error, "the engine's tables are malformed; compile the model again");
}

static bool unreadable(ErrorText *error, const char *cause)
{
    return error_text_set(error, "cannot read the engine: %s", cause);
}

static bool fill_copy(EngineFile *file, int descriptor, ErrorText *error)
{
    madvise(file->mapping, file->mapping_bytes, MADV_HUGEPAGE);
    for (size_t done = 0; done < file->mapping_bytes;) {
        ssize_t got = read(descriptor, (char *)file->mapping + done, file->mapping_bytes - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return unreadable(error, got ? strerror(errno) : "it was cut off meanwhile");
        done += got > 0 ? (size_t)got : 0;
    }
    return mprotect(file->mapping, file->mapping_bytes, PROT_READ) == 0 ||
           unreadable(error, strerror(errno));
}

typedef enum Loading { MAP_LAZILY, MAP_WHOLE, COPY_WHOLE } Loading;

/* An empty file gets no mapping. */
static bool map_file(EngineFile *file, int descriptor, Loading loading, ErrorText *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return unreadable(error, "it is not a regular file");
    size_t bytes = (size_t)status.st_size;
    if (bytes == 0)
        return true;
    int flags = MAP_PRIVATE | (loading == MAP_WHOLE ? MAP_POPULATE : 0);
    void *mapping = loading == COPY_WHOLE
                        ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0)
                        : mmap(NULL, bytes, PROT_READ, flags, descriptor, 0);
    if (mapping == MAP_FAILED)
        return error_text_set(error, "cannot map the engine: %s", strerror(errno));
    file->mapping = mapping;
    file->mapping_bytes = bytes;
    return loading != COPY_WHOLE || fill_copy(file, descriptor, error);
}

static EngineOpenResult load_file(EngineFile *file, const char *path, Loading loading,
                                  ErrorText *error)
{
    *file = (EngineFile){0};
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        unreadable(error, strerror(errno));
        return ENGINE_UNREADABLE;
    }
    bool is_mapped = map_file(file, descriptor, loading, error);
    close(descriptor);
    if (is_mapped && check_sums(file, loading != MAP_LAZILY, error) &&
        (loading == COPY_WHOLE || engine_file_decode(file, error)))
        return ENGINE_OPENED;
    engine_file_close(file);
    return is_mapped ? ENGINE_INVALID : ENGINE_UNREADABLE;
}

EngineOpenResult engine_file_open(EngineFile *file, const char *path, bool check_weights,
                                  ErrorText *error)
{
    return load_file(file, path, check_weights ? MAP_WHOLE : MAP_LAZILY, error);
}

EngineOpenResult engine_file_copy(EngineFile *file, const char *path, ErrorText *error)
{
    return load_file(file, path, COPY_WHOLE, error);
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
    free((void *)file->tables.annexes);
    free(file->codes);
    if (file->mapping)
        munmap(file->mapping, file->mapping_bytes);
    *file = (EngineFile){0};
}

bool engine_file_annex(const EngineFile *file, EngineSectionKind kind, int skipped, Cursor *in)
{
    for (int i = 0; i < file->tables.annex_count; i++) {
        const EngineAnnex *annex = &file->tables.annexes[i];
        if (annex->kind == kind && skipped-- == 0) {
            *in = (Cursor){annex->data, annex->bytes, false};
            return true;
        }
    }
    return false;
}
