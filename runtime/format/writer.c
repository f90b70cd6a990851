/* Encodes an engine as layout.h describes. Everything is hashed as it is written, and the header,
 * which holds the sums, goes in last. */
#include "runtime/format/writer.h"

#include "common/staged_file.h"
#include "runtime/format/checksum.h"
#include "runtime/format/codec.h"
#include "runtime/format/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct EngineWriter {
    XXH3_state_t hash; /* of the part being written: the weights, then the tail */
    uint64_t bytes;    /* likewise */
    StagedFile file;
};

/* Encoding */

static void put_inputs(FILE *out, const EngineInput *inputs, int count)
{
    codec_put_number(out, count);
    for (int i = 0; i < count; i++) {
        codec_put_string(out, inputs[i].name);
        codec_put_number(out, inputs[i].type);
        codec_put_number(out, inputs[i].rank);
        for (int d = 0; d < inputs[i].rank; d++) {
            EngineDim dim = inputs[i].dims[d];
            codec_put_number(out, dim.symbol);
            codec_put_number(out, dim.symbol == ENGINE_NO_SYMBOL ? dim.size : 0);
        }
        codec_put_number(out, inputs[i].index_limit);
    }
}

static void put_outputs(FILE *out, const EngineOutput *outputs, int count)
{
    codec_put_number(out, count);
    for (int i = 0; i < count; i++) {
        codec_put_string(out, outputs[i].name);
        codec_put_number(out, outputs[i].type);
        codec_put_strings(out, outputs[i].dims, outputs[i].rank);
    }
}

static void put_code(FILE *out, const EngineCode *code)
{
    codec_put_string(out, code->target);
    codec_put_string(out, code->architecture);
    codec_put_string(out, code->features);
    codec_put_blob(out, code->image, code->image_bytes);
}

static void put_sides(FILE *out, const EngineTables *tables)
{
    codec_put_number(out, tables->input_count);
    for (int i = 0; i < tables->input_count; i++)
        codec_put_number(out, tables->inputs[i].on_device);
    codec_put_number(out, tables->output_count);
    for (int i = 0; i < tables->output_count; i++)
        codec_put_number(out, tables->outputs[i].on_device);
}

static void put_gpu(FILE *out, const EngineTables *tables)
{
    const EngineGpu *gpu = &tables->gpu;
    codec_put_string(out, gpu->target);
    codec_put_number(out, gpu->sm);
    codec_put_number(out, (int64_t)gpu->weights_bytes);
    codec_put_number(out, gpu->checks);
    codec_put_number(out, gpu->copies);
    put_sides(out, tables);
    codec_put_number(out, gpu->module_count);
    for (int i = 0; i < gpu->module_count; i++) {
        codec_put_string(out, gpu->modules[i].ptx);
        codec_put_blob(out, gpu->modules[i].cubin, gpu->modules[i].cubin_bytes);
    }
    codec_put_number(out, gpu->kernel_count);
    for (int i = 0; i < gpu->kernel_count; i++) {
        codec_put_string(out, gpu->kernels[i].name);
        codec_put_number(out, gpu->kernels[i].module);
        codec_put_number(out, gpu->kernels[i].threads);
        codec_put_number(out, gpu->kernels[i].shared_bytes);
    }
}

/* The table of sections and their contents, gathered in memory. */
typedef struct Tail {
    FILE *table, *body;
    char *table_data, *body_data;
    size_t table_bytes, body_bytes;
    uint64_t section_start;
} Tail;

/* Makes a section of what was put in the body since the last one. */
static void end_section(Tail *tail, uint64_t kind)
{
    uint64_t end = (uint64_t)ftell(tail->body);
    EngineSection section = {kind, tail->section_start, end - tail->section_start};
    fwrite(&section, sizeof section, 1, tail->table);
    tail->section_start = end;
}

static void put_sections(Tail *tail, const EngineTables *tables, const EngineCode *codes, int count)
{
    codec_put_strings(tail->body, tables->symbols, tables->symbol_count);
    end_section(tail, ENGINE_SECTION_SYMBOLS);
    put_inputs(tail->body, tables->inputs, tables->input_count);
    end_section(tail, ENGINE_SECTION_INPUTS);
    put_outputs(tail->body, tables->outputs, tables->output_count);
    end_section(tail, ENGINE_SECTION_OUTPUTS);
    codec_put_strings(tail->body, tables->faults, tables->fault_count);
    end_section(tail, ENGINE_SECTION_FAULTS);
    for (int i = 0; i < count; i++) {
        put_code(tail->body, &codes[i]);
        end_section(tail, ENGINE_SECTION_CODE);
    }
    if (tables->gpu.target) {
        put_gpu(tail->body, tables);
        end_section(tail, ENGINE_SECTION_GPU);
    }
    if (tables->label_count) {
        codec_put_strings(tail->body, tables->labels, tables->label_count);
        end_section(tail, ENGINE_SECTION_LABELS);
    }
    for (int i = 0; i < tables->annex_count; i++) {
        fwrite(tables->annexes[i].data, 1, tables->annexes[i].bytes, tail->body);
        end_section(tail, tables->annexes[i].kind);
    }
}

static uint32_t least_version(const EngineTables *tables)
{
    for (int i = 0; i < tables->annex_count; i++)
        if (tables->annexes[i].kind >= ENGINE_FIRST_DEMAND)
            return ENGINE_VERSION_WITH_DEMANDS;
    return tables->decodes_images ? ENGINE_VERSION_WITH_IMAGES : ENGINE_FIRST_VERSION;
}

static bool close_cleanly(FILE *stream)
{
    if (!stream)
        return false;
    bool failed = ferror(stream);
    return fclose(stream) == 0 && !failed;
}

/* Writing */

static bool write_failed(ErrorText *error)
{
    return error_text_set(error, "cannot write the file: %s", strerror(errno));
}

static void begin_part(EngineWriter *writer)
{
    XXH3_64bits_reset(&writer->hash);
    writer->bytes = 0;
}

static bool write_hashed(EngineWriter *writer, const void *data, size_t bytes)
{
    if (bytes == 0)
        return true;
    XXH3_64bits_update(&writer->hash, data, bytes);
    writer->bytes += bytes;
    return fwrite(data, 1, bytes, writer->file.stream) == bytes;
}

EngineWriter *engine_writer_open(const char *path, ErrorText *error)
{
    EngineWriter *writer = aligned_alloc(_Alignof(EngineWriter), sizeof *writer);
    if (!writer) {
        write_failed(error);
        return NULL;
    }
    memset(writer, 0, sizeof *writer);
    begin_part(writer);
    if (staged_file_open(&writer->file, path, error)) {
        if (fseek(writer->file.stream, ENGINE_WEIGHTS_OFFSET, SEEK_SET) == 0)
            return writer;
        write_failed(error);
    }
    engine_writer_abandon(writer);
    return NULL;
}

bool engine_writer_add_weight(EngineWriter *writer, const void *data, size_t bytes,
                              uint64_t *offset, ErrorText *error)
{
    static const char zeros[GOPT_ALIGNMENT];
    *offset = writer->bytes;
    if (!write_hashed(writer, data, bytes) || !write_hashed(writer, zeros, -bytes % GOPT_ALIGNMENT))
        return write_failed(error);
    return true;
}

static bool write_tail_and_header(EngineWriter *writer, const Tail *tail, uint32_t version)
{
    EngineHeader header = {
        .version = version,
        .section_count = (uint32_t)(tail->table_bytes / sizeof(EngineSection)),
        .weights_bytes = writer->bytes,
        .weights_checksum = XXH3_64bits_digest(&writer->hash),
    };
    memcpy(header.magic, ENGINE_MAGIC, sizeof header.magic);

    begin_part(writer);
    if (!write_hashed(writer, tail->table_data, tail->table_bytes) ||
        !write_hashed(writer, tail->body_data, tail->body_bytes))
        return false;
    header.tail_bytes = writer->bytes;
    header.tail_checksum = XXH3_64bits_digest(&writer->hash);
    header.header_checksum = engine_checksum(&header, offsetof(EngineHeader, header_checksum));

    FILE *stream = writer->file.stream;
    return fseek(stream, 0, SEEK_SET) == 0 && fwrite(&header, sizeof header, 1, stream) == 1;
}

bool engine_writer_commit(EngineWriter *writer, const EngineTables *tables, const EngineCode *codes,
                          int code_count, ErrorText *error)
{
    Tail tail = {0};
    tail.table = open_memstream(&tail.table_data, &tail.table_bytes);
    tail.body = open_memstream(&tail.body_data, &tail.body_bytes);
    if (tail.table && tail.body)
        put_sections(&tail, tables, codes, code_count);
    bool has_table = close_cleanly(tail.table);
    bool has_body = close_cleanly(tail.body);

    bool ok = has_table && has_body && write_tail_and_header(writer, &tail, least_version(tables));
    ok = ok ? staged_file_commit(&writer->file, error) : write_failed(error);
    free(tail.table_data);
    free(tail.body_data);
    engine_writer_abandon(writer);
    return ok;
}

void engine_writer_abandon(EngineWriter *writer)
{
    if (!writer)
        return;
    staged_file_abandon(&writer->file);
    free(writer);
}
