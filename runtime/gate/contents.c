/* Decodes the annexes that the runtime itself has no use for. */
#include "runtime/gate/contents.h"

#include "runtime/cli/report.h"
#include "runtime/format/element.h"

#include <inttypes.h>
#include <stdlib.h>

static bool read_states(Contents *contents)
{
    const EngineTables *tables = &contents->file.tables;
    contents->kept_outputs = allocate(tables->input_count, sizeof *contents->kept_outputs);
    for (int i = 0; i < tables->input_count; i++)
        contents->kept_outputs[i] = -1;
    Cursor in = {0};
    bool has_states = engine_file_annex(&contents->file, ENGINE_SECTION_STATE, 0, &in);
    for (int64_t left = has_states ? codec_get_number(&in, 0, tables->input_count) : 0; left > 0;
         left--) {
        int64_t input = codec_get_number(&in, 0, tables->input_count - 1);
        contents->kept_outputs[input] = (int)codec_get_number(&in, 0, tables->output_count - 1);
        codec_get_bytes(&in, 2 * sizeof(int64_t)); /* how it grows */
    }
    return !in.failed || report_error(contents->path, "the engine's states are malformed");
}

bool contents_open(Contents *contents, const char *path)
{
    *contents = (Contents){.path = path};
    EngineFile *file = &contents->file;
    ErrorText error;
    if (engine_file_open(file, path, true, &error) != ENGINE_OPENED)
        return report_error(path, "%s", error.text);
    Cursor in;
    if (engine_file_annex(file, ENGINE_SECTION_PROVENANCE, 0, &in)) {
        contents->provenance = codec_get_strings(&in, &contents->provenance_count);
        if (in.failed || contents->provenance_count % 2)
            return report_error(path, "the engine's provenance is malformed");
    }
    contents->outlines = allocate(file->tables.annex_count, sizeof(Outline));
    while (engine_file_annex(file, ENGINE_SECTION_REPORT, contents->outline_count, &in))
        if (!outline_read(&in, &contents->outlines[contents->outline_count++]))
            return report_error(path, "the engine's report is malformed");
    if (profiles_read(file, &contents->profiles) != GOPT_OK)
        return report_error(path, "%s", gopt_last_error());
    return read_states(contents);
}

void contents_close(Contents *contents)
{
    for (int i = 0; i < contents->outline_count; i++)
        outline_free(&contents->outlines[i]);
    free(contents->outlines);
    free(contents->kept_outputs);
    profiles_release(&contents->profiles);
    free((void *)contents->provenance);
    engine_file_close(&contents->file);
}

void contents_print_input(FILE *out, const EngineTables *tables, int number)
{
    const EngineInput *input = &tables->inputs[number];
    fprintf(out, "%s[", engine_element(input->type)->name);
    for (int d = 0; d < input->rank; d++) {
        fputs(d ? ", " : "", out);
        if (input->dims[d].symbol == ENGINE_NO_SYMBOL)
            fprintf(out, "%" PRId64, input->dims[d].size);
        else
            fputs(tables->symbols[input->dims[d].symbol], out);
    }
    fputs(input->on_device ? "] on the GPU" : "]", out);
}

void contents_print_output(FILE *out, const EngineTables *tables, int number)
{
    const EngineOutput *output = &tables->outputs[number];
    fprintf(out, "%s[", engine_element(output->type)->name);
    for (int d = 0; d < output->rank; d++)
        fprintf(out, "%s%s", d ? ", " : "", output->dims[d]);
    fputs(output->on_device ? "] on the GPU" : "]", out);
}

void contents_print_targets(FILE *out, const EngineFile *file)
{
    if (file->tables.gpu.target)
        fprintf(out, "%s, ", file->tables.gpu.target);
    for (int i = 0; i < file->code_count; i++)
        fprintf(out, "%s%s", i ? ", " : "", file->codes[i].target);
}

bool outline_is_dynamic(const Outline *outline)
{
    return memory_total(outline->memory[0]) != memory_total(outline->memory[OUTLINE_SIZES - 1]);
}
