/* gopt-engine inspect: all that an engine says about itself. */
#include "common/sha256.h"
#include "runtime/cli/report.h"
#include "runtime/format/element.h"
#include "runtime/gate/commands.h"
#include "runtime/gate/fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int count_test_vectors(const EngineFile *file)
{
    int count = 0;
    for (Cursor in; engine_file_annex(file, ENGINE_SECTION_TEST_VECTOR, count, &in);)
        count++;
    return count;
}

/* Text */

static void print_phrase(const char *key, Phrase *phrase)
{
    char *text = phrase_end(phrase);
    print_entry(key, text, false);
    free(text);
}

static void print_lines(const char *text)
{
    while (*text) {
        Phrase line;
        size_t length = strcspn(text, "\n");
        fwrite(text, 1, length, phrase_begin(&line));
        print_plain(stdout, phrase_end(&line));
        putchar('\n');
        free(line.text);
        text += length + (text[length] != '\0');
    }
}

static void print_text(const Contents *contents)
{
    const EngineFile *file = &contents->file;
    const EngineTables *tables = &file->tables;
    Phrase p;
    fprintf(phrase_begin(&p), "version %u; %zu bytes, of which %zu are weights", file->version,
            file->mapping_bytes, file->weights_bytes);
    print_phrase("format", &p);
    print_entry("sha256", sha256_of(file->mapping, file->mapping_bytes).text, false);
    contents_print_targets(phrase_begin(&p), file);
    print_phrase("targets", &p);
    for (int i = 0; i < contents->provenance_count; i += 2)
        print_entry(contents->provenance[i], contents->provenance[i + 1], false);
    for (int i = 0; i < tables->input_count; i++) {
        fprintf(phrase_begin(&p), "%s: ", tables->inputs[i].name);
        contents_print_input(p.out, tables, i);
        if (contents->kept_outputs[i] >= 0)
            fprintf(p.out, ", kept from the output %s",
                    tables->outputs[contents->kept_outputs[i]].name);
        print_phrase("input", &p);
    }
    for (int i = 0; i < tables->output_count; i++) {
        fprintf(phrase_begin(&p), "%s: ", tables->outputs[i].name);
        contents_print_output(p.out, tables, i);
        print_phrase("output", &p);
    }
    for (int i = 0; i < contents->profiles.count; i++) {
        const GoptProfile *profile = &contents->profiles.at[i];
        phrase_begin(&p);
        for (int r = 0; r < profile->range_count; r++) {
            GoptSizeRange range = profile->ranges[r];
            fprintf(p.out, "%s%s=%" PRId64 ":%" PRId64 ":%" PRId64, r ? "," : "", range.name,
                    range.least, range.typical, range.greatest);
        }
        print_phrase("profile", &p);
    }
    fprintf(phrase_begin(&p), "%d", count_test_vectors(file));
    print_phrase("samples", &p);
    if (!contents->outline_count)
        puts("\nThe engine stores no report.");
    for (int i = 0; i < contents->outline_count; i++) {
        fputs("\nThe report for ", stdout);
        print_plain(stdout, contents->outlines[i].target);
        puts(":\n");
        print_lines(contents->outlines[i].text);
        printf("launches: %" PRId64 "\n", contents->outlines[i].launches);
    }
}

/* JSON */

static void begin_tensor(int number, const char *name, int32_t type, bool on_device)
{
    print_field(number ? ",\n{" : "\n{", "name", name);
    print_field(", ", "type", engine_element(type)->name);
    printf(", \"on_device\": %s, \"shape\": [", on_device ? "true" : "false");
}

static void print_tensors(const Contents *contents)
{
    const EngineTables *tables = &contents->file.tables;
    fputs(",\n\"inputs\": [", stdout);
    for (int i = 0; i < tables->input_count; i++) {
        const EngineInput *input = &tables->inputs[i];
        begin_tensor(i, input->name, input->type, input->on_device);
        for (int d = 0; d < input->rank; d++) {
            fputs(d ? ", " : "", stdout);
            if (input->dims[d].symbol == ENGINE_NO_SYMBOL)
                printf("%" PRId64, input->dims[d].size);
            else
                print_json_string(stdout, tables->symbols[input->dims[d].symbol]);
        }
        int kept = contents->kept_outputs[i];
        print_field("], ", "kept_from", kept < 0 ? NULL : tables->outputs[kept].name);
        putchar('}');
    }
    fputs("],\n\"outputs\": [", stdout);
    for (int i = 0; i < tables->output_count; i++) {
        const EngineOutput *output = &tables->outputs[i];
        begin_tensor(i, output->name, output->type, output->on_device);
        for (int d = 0; d < output->rank; d++) {
            const char *size = output->dims[d];
            fputs(d ? ", " : "", stdout);
            if (*size && !size[strspn(size, "0123456789")])
                printf("%lld", strtoll(size, NULL, 10));
            else
                print_json_string(stdout, size);
        }
        fputs("]}", stdout);
    }
    putchar(']');
}

static void print_profiles(Profiles profiles)
{
    fputs(",\n\"profiles\": [", stdout);
    for (int i = 0; i < profiles.count; i++) {
        fputs(i ? ",\n[" : "\n[", stdout);
        for (int r = 0; r < profiles.at[i].range_count; r++) {
            GoptSizeRange range = profiles.at[i].ranges[r];
            print_field(r ? ", {" : "{", "name", range.name);
            printf(", \"least\": %" PRId64 ", \"typical\": %" PRId64 ", \"greatest\": %" PRId64 "}",
                   range.least, range.typical, range.greatest);
        }
        putchar(']');
    }
    putchar(']');
}

static void print_steps(const Outline *outline, OutlinePart part)
{
    static const char *const keys[OUTLINE_PARTS] = {"operators", "kernels", "transfers"};
    printf(",\n\"%s\": %s", keys[part], part < outline->first_part ? "null" : "[");
    if (part < outline->first_part)
        return;
    for (int s = 0; s < outline->parts[part].count; s++) {
        const OutlineStep *step = &outline->parts[part].at[s];
        print_field(s ? ",\n{" : "\n{", "kind", step->kind);
        print_field(", ", "type", step->type);
        print_nodes("nodes", step->nodes, step->node_count);
        if (part == OUTLINE_KERNELS) {
            print_field(", ", "operators", step->operators);
            print_field(", ", "schedule", step->schedule);
            print_field(", ", "precision", step->precision);
            printf(", \"fallback\": %s", step->is_fallback ? "true" : "false");
        }
        putchar('}');
    }
    putchar(']');
}

static void print_outline(const Outline *outline)
{
    print_field("\n{", "target", outline->target);
    printf(", \"launches\": %" PRId64 ", \"memory\": [", outline->launches);
    for (int i = 0; i < OUTLINE_SIZES; i++) {
        OutlineMemory use = outline->memory[i];
        printf("%s\n{\"size\": %" PRId64 ", \"weights\": %" PRId64 ", \"arena\": %" PRId64
               ", \"tensors\": %" PRId64 "}",
               i ? "," : "", use.size, use.weights, use.arena, use.tensors);
    }
    putchar(']');
    for (OutlinePart part = 0; part < OUTLINE_PARTS; part++)
        print_steps(outline, part);
    print_field(",\n", "text", outline->text);
    putchar('}');
}

static void print_json(const Contents *contents)
{
    const EngineFile *file = &contents->file;
    printf(
        "{\"schema_version\": %d, \"format_version\": %u, \"bytes\": %zu, \"weights_bytes\": %zu, "
        "\"samples\": %d",
        JSON_SCHEMA_VERSION, file->version, file->mapping_bytes, file->weights_bytes,
        count_test_vectors(file));
    print_field(",\n", "sha256", sha256_of(file->mapping, file->mapping_bytes).text);
    print_field(",\n", "gpu", file->tables.gpu.target);
    fputs(", \"cpus\": [", stdout);
    for (int i = 0; i < file->code_count; i++) {
        print_field(i ? ",\n{" : "\n{", "target", file->codes[i].target);
        print_field(", ", "architecture", file->codes[i].architecture);
        print_field(", ", "features", file->codes[i].features);
        putchar('}');
    }
    fputs("],\n\"provenance\": [", stdout);
    for (int i = 0; i < contents->provenance_count; i += 2) {
        fputs(i ? ",\n" : "\n", stdout);
        print_entry(contents->provenance[i], contents->provenance[i + 1], true);
    }
    putchar(']');
    print_tensors(contents);
    print_profiles(contents->profiles);
    fputs(",\n\"reports\": [", stdout);
    for (int i = 0; i < contents->outline_count; i++) {
        fputs(i ? "," : "", stdout);
        print_outline(&contents->outlines[i]);
    }
    puts("]}");
}

bool command_inspect(const GateOptions *options)
{
    Contents contents;
    bool fine = contents_open(&contents, options->engines[0]);
    if (fine)
        (options->json ? print_json : print_text)(&contents);
    contents_close(&contents);
    return fine;
}
