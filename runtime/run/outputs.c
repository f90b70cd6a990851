/* Summarizes, writes and compares outputs. */
#include "runtime/run/outputs.h"

#include "common/staged_file.h"
#include "runtime/cli/report.h"
#include "runtime/cli/tensor.h"
#include "runtime/format/element.h"
#include "runtime/run/sample.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SHOWN_ELEMENTS = 6, SUMMARY_DIGITS = 6 };

/* Summarizing */

static void print_statistics(const NpyArray *array, int digits)
{
    size_t count = tensor_count(array);
    size_t nans = 0;
    long double least = INFINITY;
    long double most = -INFINITY;
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        long double value = tensor_element(array, i);
        if (isnan(value)) {
            nans++;
            continue;
        }
        least = value < least ? value : least;
        most = value > most ? value : most;
        sum += value;
    }
    if (nans < count)
        printf("  min %.*Lg  max %.*Lg  mean %Lg", digits, least, digits, most,
               sum / (long double)(count - nans));
    if (nans > 0)
        printf("  %zu NaN", nans);
}

void outputs_summarize(const GoptEngine *engine, GoptSession *session)
{
    for (int index = 0; index < gopt_engine_output_count(engine); index++) {
        NpyArray array = tensor_of_output(session, index);
        size_t count = tensor_count(&array);
        int digits = tensor_is_float(&array) ? SUMMARY_DIGITS : INTEGER_DIGITS;
        print_plain(stdout, gopt_engine_output(engine, index)->name);
        printf(": %s%s", engine_element(array.type)->name,
               tensor_format_list(array.shape, array.rank).text);
        if (count > SHOWN_ELEMENTS)
            print_statistics(&array, digits);
        printf("  [");
        for (size_t i = 0; i < count && i < SHOWN_ELEMENTS; i++)
            printf("%s%.*Lg", i ? ", " : "", digits, tensor_element(&array, i));
        puts(count > SHOWN_ELEMENTS ? ", ...]" : "]");
    }
}

/* Writing */

/* With its parents. */
static bool make_folder(const char *folder)
{
    char path[PATH_MAX];
    size_t length = strlen(folder);
    if (length >= sizeof path)
        return report_error(folder, "cannot make the folder: %s", strerror(ENAMETOOLONG));
    for (size_t end = 1; end <= length; end++) {
        if (end < length && folder[end] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)end, folder);
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            return report_error(path, "cannot make the folder: %s", strerror(errno));
    }
    return true;
}

static bool stage_output(StagedFile *file, const char *folder, int index, const NpyArray *array)
{
    char *path = NULL;
    if (asprintf(&path, "%s/output_%d.npy", folder, index) < 0)
        return report_out_of_memory();
    ErrorText error;
    bool ok = staged_file_open(file, path, &error);
    if (ok) {
        npy_write(file->stream, array);
        ok = staged_file_finish(file, &error);
    }
    if (!ok)
        report_error(path, "%s", error.text);
    free(path);
    return ok;
}

bool outputs_write(const GoptEngine *engine, GoptSession *session, const char *folder)
{
    int count = gopt_engine_output_count(engine);
    StagedFile *files = calloc((size_t)count + 1, sizeof *files);
    if (!files)
        return report_out_of_memory();
    bool ok = make_folder(folder);
    for (int i = 0; ok && i < count; i++) {
        NpyArray array = tensor_of_output(session, i);
        ok = stage_output(&files[i], folder, i, &array);
    }
    for (int i = 0; i < count; i++) {
        ErrorText error;
        if (ok && !staged_file_commit(&files[i], &error))
            ok = report_error(folder, "output_%d.npy: %s", i, error.text);
        staged_file_abandon(&files[i]);
    }
    free(files);
    return ok;
}

/* Comparing */

bool outputs_compare(const GoptEngine *engine, GoptSession *session, const RunOptions *options)
{
    bool all_match = true;
    for (int i = 0; i < gopt_engine_output_count(engine); i++) {
        const char *name = gopt_engine_output(engine, i)->name;
        NpyArray actual = tensor_of_output(session, i);
        NpyArray expected = {0};
        ErrorText why;
        char *path = sample_find_file(options->expect_dir, "output", i, name);
        all_match &=
            path && sample_read_file(path, "output", name, actual.type, &expected) &&
            (tensor_compare(&actual, &expected, name, options->rtol, options->atol, &why) ||
             report_error(path, "%s", why.text));
        free(expected.data);
        free(path);
    }
    if (all_match && !options->json)
        printf("all outputs match (rtol %g, atol %g)\n", options->rtol, options->atol);
    return all_match;
}
