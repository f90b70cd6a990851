/* Files are read first, so that the sizes in them also hold for the random inputs. */
#include "runtime/run/inputs.h"

#include "common/nearest.h"
#include "runtime/cli/report.h"
#include "runtime/cli/tensor.h"
#include "runtime/format/element.h"
#include "runtime/run/sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SIZE = 1, UNKNOWN = -1 };

typedef struct Inputs {
    const RunOptions *options;
    const GoptEngine *engine;
    GoptSession *session;
    NpyArray *arrays;
    int count;
} Inputs;

static bool pass_to_session(const Inputs *inputs, int index, const char *place)
{
    const NpyArray *array = &inputs->arrays[index];
    if (gopt_session_set_input(inputs->session, index, (GoptType)array->type, array->rank,
                               array->shape, array->data) != GOPT_OK)
        return report_error(place, "%s", gopt_last_error());
    return true;
}

/* Sizes */

static int64_t size_from_flag(const RunOptions *options, const char *symbol)
{
    for (int i = 0; i < options->dim_count; i++)
        if (strcmp(options->dims[i].name, symbol) == 0)
            return options->dims[i].size;
    return UNKNOWN;
}

/* From the inputs that have been read or made so far. */
static int64_t size_from_arrays(const Inputs *inputs, const char *symbol)
{
    for (int i = 0; i < inputs->count; i++) {
        const GoptTensorInfo *input = gopt_engine_input(inputs->engine, i);
        for (int d = 0; inputs->arrays[i].data && d < input->rank; d++)
            if (input->dim_names[d] && strcmp(input->dim_names[d], symbol) == 0)
                return inputs->arrays[i].shape[d];
    }
    return UNKNOWN;
}

static int64_t known_size(const Inputs *inputs, const char *symbol)
{
    int64_t size = size_from_flag(inputs->options, symbol);
    return size == UNKNOWN ? size_from_arrays(inputs, symbol) : size;
}

const GoptSizeRange *profile_range(const GoptProfile *profile, const char *symbol)
{
    for (int i = 0; i < profile->range_count; i++)
        if (strcmp(profile->ranges[i].name, symbol) == 0)
            return &profile->ranges[i];
    return NULL;
}

/* The typical one, in the first profile that holds the sizes that are known. */
static int64_t size_from_profiles(const Inputs *inputs, const char *symbol)
{
    for (int p = 0; p < gopt_engine_profile_count(inputs->engine); p++) {
        const GoptProfile *profile = gopt_engine_profile(inputs->engine, p);
        bool holds = true;
        for (int i = 0; i < profile->range_count; i++) {
            const GoptSizeRange *range = &profile->ranges[i];
            int64_t size = known_size(inputs, range->name);
            holds &= size == UNKNOWN || (size >= range->least && size <= range->greatest);
        }
        if (holds)
            return profile_range(profile, symbol) ? profile_range(profile, symbol)->typical
                                                  : UNKNOWN;
    }
    return UNKNOWN;
}

static int64_t choose_size(const Inputs *inputs, const char *symbol)
{
    int64_t size = known_size(inputs, symbol);
    if (size == UNKNOWN)
        size = size_from_profiles(inputs, symbol);
    if (size != UNKNOWN)
        return size;
    report_note("'%s' is not given, so it is %d; set it with -dim=%s=SIZE", symbol, DEFAULT_SIZE,
                symbol);
    return DEFAULT_SIZE;
}

static bool check_symbol_exists(const Inputs *inputs, const char *symbol)
{
    NearestName nearest = {.typed = symbol};
    const char *example = NULL;
    for (int i = 0; i < inputs->count; i++) {
        const GoptTensorInfo *input = gopt_engine_input(inputs->engine, i);
        for (int d = 0; d < input->rank; d++) {
            if (!input->dim_names[d])
                continue;
            if (strcmp(input->dim_names[d], symbol) == 0)
                return true;
            example = input->dim_names[d];
            nearest_name_offer(&nearest, example);
        }
    }
    ErrorText error;
    error_text_set(&error, "-dim: the engine has no dynamic size '%s'", symbol);
    if (!example)
        error_text_append(&error, "; all of its sizes are fixed");
    else if (!nearest_name_suggest(&nearest, "", &error))
        error_text_append(&error, "; one that it has is '%s'", example);
    return report_error(inputs->options->engine, "%s", error.text);
}

static bool check_dim_flag(const Inputs *inputs, const NamedSize *dim)
{
    if (!check_symbol_exists(inputs, dim->name))
        return false;
    int64_t size = size_from_arrays(inputs, dim->name);
    if (size != UNKNOWN && size != dim->size)
        return report_error(PROGRAM,
                            "-dim sets '%s' to %" PRId64 ", but an input file has %" PRId64,
                            dim->name, dim->size, size);
    return true;
}

/* Files */

static bool read_input(const Inputs *inputs, int index, const char *path)
{
    const GoptTensorInfo *input = gopt_engine_input(inputs->engine, index);
    if (inputs->arrays[index].data)
        return report_error(PROGRAM, "input '%s' is given twice", input->name);
    return sample_read_file(path, "input", input->name, input->type, &inputs->arrays[index]) &&
           pass_to_session(inputs, index, path);
}

static bool unknown_input(const Inputs *inputs, const char *assignment)
{
    char *name = strndup(assignment, strcspn(assignment, "="));
    if (!name)
        return report_out_of_memory();
    NearestName nearest = {.typed = name};
    for (int i = 0; i < inputs->count; i++)
        nearest_name_offer(&nearest, gopt_engine_input(inputs->engine, i)->name);
    ErrorText error;
    error_text_set(&error, "the engine has no input '%s'", name);
    if (!nearest_name_suggest(&nearest, "", &error))
        for (int i = 0; i < inputs->count; i++)
            error_text_append(&error, "%s'%s'", i ? ", " : "; it has ",
                              gopt_engine_input(inputs->engine, i)->name);
    free(name);
    return report_error(inputs->options->engine, "%s", error.text);
}

/* Both the name and the path may hold an equals sign, so the longest name that fits is taken. */
static bool read_named(const Inputs *inputs, const char *assignment)
{
    int found = UNKNOWN;
    size_t longest = 0;
    for (int i = 0; i < inputs->count; i++) {
        const char *name = gopt_engine_input(inputs->engine, i)->name;
        size_t length = strlen(name);
        if (length >= longest && strncmp(assignment, name, length) == 0 &&
            assignment[length] == '=') {
            found = i;
            longest = length;
        }
    }
    if (found == UNKNOWN)
        return unknown_input(inputs, assignment);
    return read_input(inputs, found, assignment + longest + 1);
}

static bool read_from_folder(const Inputs *inputs, int index)
{
    const GoptTensorInfo *input = gopt_engine_input(inputs->engine, index);
    const char *folder = inputs->options->input_dir;
    char *path = input->is_state ? tensor_find_file(folder, "input", index, input->name, ".npy")
                                 : sample_find_file(folder, "input", index, input->name);
    bool ok = path ? read_input(inputs, index, path) : input->is_state;
    free(path);
    return ok;
}

static bool make_random(const Inputs *inputs, int index)
{
    const GoptTensorInfo *input = gopt_engine_input(inputs->engine, index);
    NpyArray array = {.type = input->type, .rank = input->rank};
    for (int d = 0; d < input->rank; d++)
        array.shape[d] =
            input->dim_names[d] ? choose_size(inputs, input->dim_names[d]) : input->shape[d];
    if (engine_tensor_bytes(array.type, array.rank, array.shape, &array.bytes))
        array.data = malloc(array.bytes + 1);
    if (!array.data)
        return report_error(PROGRAM, "out of memory for input '%s' of shape %s", input->name,
                            tensor_format_list(array.shape, array.rank).text);
    tensor_fill_random(&array, input->index_limit, (uint64_t)index);
    inputs->arrays[index] = array;
    return pass_to_session(inputs, index, inputs->options->engine);
}

static bool has_size(const GoptTensorInfo *input, const char *symbol)
{
    for (int d = 0; d < input->rank; d++)
        if (input->dim_names[d] && strcmp(input->dim_names[d], symbol) == 0)
            return true;
    return false;
}

/* A state stays the session's, unless -dim gives a size of it that no other kind of input has. */
static bool wants_random(const Inputs *inputs, int index)
{
    const GoptTensorInfo *input = gopt_engine_input(inputs->engine, index);
    bool wanted = !input->is_state;
    for (int n = 0; !wanted && n < inputs->options->dim_count; n++) {
        const char *symbol = inputs->options->dims[n].name;
        wanted = has_size(input, symbol);
        for (int i = 0; i < inputs->count; i++) {
            const GoptTensorInfo *other = gopt_engine_input(inputs->engine, i);
            wanted &= other->is_state || !has_size(other, symbol);
        }
    }
    return wanted;
}

static bool set_all(const Inputs *inputs)
{
    const RunOptions *options = inputs->options;
    for (int i = 0; i < options->input_count; i++)
        if (!read_named(inputs, options->inputs[i]))
            return false;
    for (int i = 0; options->input_dir && i < inputs->count; i++)
        if (!inputs->arrays[i].data && !read_from_folder(inputs, i))
            return false;
    for (int i = 0; i < options->dim_count; i++)
        if (!check_dim_flag(inputs, &options->dims[i]))
            return false;
    for (int i = 0; i < inputs->count; i++)
        if (!inputs->arrays[i].data && wants_random(inputs, i) && !make_random(inputs, i))
            return false;
    return true;
}

NpyArray *inputs_set(const RunOptions *options, const GoptEngine *engine, GoptSession *session)
{
    int count = gopt_engine_input_count(engine);
    Inputs inputs = {options, engine, session, calloc((size_t)count + 1, sizeof(NpyArray)), count};
    if (inputs.arrays ? set_all(&inputs) : report_out_of_memory())
        return inputs.arrays;
    inputs_free(engine, inputs.arrays);
    return NULL;
}

void inputs_free(const GoptEngine *engine, NpyArray *arrays)
{
    for (int i = 0; arrays && i < gopt_engine_input_count(engine); i++)
        free(arrays[i].data);
    free(arrays);
}
