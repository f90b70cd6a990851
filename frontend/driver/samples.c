/* Finds the folders and files, reads them, and holds them against the function's signature. */
#include "frontend/driver/samples.h"

#include "frontend/driver/files.h"
#include "frontend/onnx/import.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *const extensions[] = {".npy", ".pb"};

enum { END_RANK = -1 }; /* of the entry after the last array */

static void free_data(void *arrays)
{
    for (NpyArray *array = arrays; array && array->rank != END_RANK; array++)
        free(array->data);
}

Arrays arrays_create(int count)
{
    Arrays arrays = {count, job_alloc_owner(sizeof(NpyArray) * (size_t)(count + 1), free_data)};
    arrays.at[count].rank = END_RANK;
    return arrays;
}

void arrays_release(Arrays *arrays)
{
    free_data(arrays->at);
    job_free(arrays->at);
    *arrays = (Arrays){0};
}

bool array_copy(const NpyArray *from, NpyArray *to)
{
    *to = *from;
    to->data = malloc(from->bytes + 1);
    if (to->data && from->bytes)
        memcpy(to->data, from->data, from->bytes);
    return to->data;
}

static Loc place(const Op *func, const char *path)
{
    return loc_file(&func->ctx->arena, intern(func->ctx, path), 0, 0);
}

/* NULL if there is none. */
static const char *find_file(Context *ctx, const char *folder, const char *role, int number,
                             const char *name)
{
    for (int e = 0; e < COUNT_OF(extensions); e++) {
        char *path = tensor_find_file(folder, role, number, name, extensions[e]);
        const char *kept = path ? intern(ctx, path) : NULL;
        free(path);
        if (kept)
            return kept;
    }
    return NULL;
}

static bool is_sample_folder(const Op *func, const char *folder)
{
    for (int i = 0; i < func_input_count(func); i++)
        if (find_file(func->ctx, folder, "input", i, func_input_name(func, i)))
            return true;
    return !func_input_count(func) &&
           find_file(func->ctx, folder, "output", 0, func_output_name(func, 0));
}

bool path_is_array_file(const char *path)
{
    for (int e = 0; e < COUNT_OF(extensions); e++)
        if (!strcmp(path_extension(path), extensions[e]))
            return true;
    return false;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Folders count before loose files. One folder that is a sample makes all of them samples, so that
 * a damaged one is reported and not passed over. */
static bool list_folder(const Op *func, const char *folder, Arena *arena, Samples *samples)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return diag_error(&func->ctx->diag, place(func, folder),
                          "cannot read the folder of samples: %s", strerror(errno));
    Samples folders = {0}, files = {0};
    bool has_sample = false;
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(arena, "%s/%s", folder, entries[i]->d_name);
        struct stat status;
        if (!stat(path, &status) && S_ISDIR(status.st_mode)) {
            VEC_PUSH(arena, &folders, (Sample){path, false});
            has_sample |= is_sample_folder(func, path);
        } else if (path_is_array_file(path) && func_input_count(func) == 1) {
            VEC_PUSH(arena, &files, (Sample){path, true});
        }
        free(entries[i]);
    }
    free((void *)entries);
    *samples = has_sample ? folders : files;
    return true;
}

bool samples_find(const Op *func, const char *folder, Arena *arena, Samples *samples)
{
    *samples = (Samples){0};
    if (is_sample_folder(func, folder))
        VEC_PUSH(arena, samples, (Sample){folder, false});
    else if (!list_folder(func, folder, arena, samples))
        return false;
    return samples->count ||
           diag_error(&func->ctx->diag, place(func, folder),
                      "found no sample; expected %s_0.npy or %s_0.pb and so on, in this folder or "
                      "in each of its folders",
                      func_input_count(func) ? "input" : "output",
                      func_input_count(func) ? "input" : "output");
}

bool array_from_tensor(const Attr *tensor, NpyArray *array)
{
    Context *ctx = tensor->blob->ctx;
    const Type *type = tensor->type;
    *array = (NpyArray){(int32_t)type->elem, type->shape.rank,
                        .bytes = (size_t)type_bytes(ctx, type)->number};
    for (int d = 0; d < array->rank; d++)
        array->shape[d] = type->shape.at[d]->number;
    const char *bytes = blob_acquire(tensor->blob);
    if (!bytes)
        return false;
    char *data = array->data = malloc(array->bytes + 1);
    size_t step = tensor->blob->size;
    for (size_t at = 0; data && at < array->bytes; at += step)
        memcpy(data + at, bytes, step);
    blob_release(tensor->blob);
    return data;
}

static bool read_file(const Op *func, const char *path, const char *role, const char *name,
                      int32_t type, NpyArray *array)
{
    ErrorText error;
    bool fine;
    if (!strcmp(path_extension(path), ".pb")) {
        const Attr *tensor = onnx_import_tensor(func->ctx, path);
        if (!tensor)
            return false;
        fine = (array_from_tensor(tensor, array) || error_text_set(&error, "out of memory")) &&
               (array->type == type ||
                error_text_set(&error, "the file holds %s, but %s is wanted",
                               elem_name((Elem)array->type), elem_name((Elem)type)));
    } else {
        fine = npy_read(path, array, &error) && npy_require_type(array, type, &error);
    }
    return fine ||
           diag_error(&func->ctx->diag, place(func, path), "%s '%s': %s", role, name, error.text);
}

/* `sizes` has what the sample's earlier inputs made of each symbol. */
static bool check_shape(const Op *func, int number, const NpyArray *array, const char *path,
                        Map *sizes)
{
    Context *ctx = func->ctx;
    Shape wanted = value_shape(&func->regions[0].args[number]);
    bool fits = wanted.rank == array->rank;
    const char *reason = "";
    for (int d = 0; fits && d < wanted.rank; d++) {
        Dim size = dim_substitute(wanted.at[d], sizes);
        fits = !dim_is_const(size) || size->number == array->shape[d];
        if (size->kind == DIM_SIZE)
            map_put(sizes, size, dim_const(ctx, array->shape[d]));
        else if (!fits && size != wanted.at[d])
            reason = arena_printf(sizes->arena, ", and %s is %" PRId64 " elsewhere in the sample",
                                  dim_string(wanted.at[d]), size->number);
    }
    return fits || diag_error(&ctx->diag, place(func, path),
                              "input '%s': the file has the shape %s, but the model takes %s%s",
                              func_input_name(func, number),
                              tensor_format_list(array->shape, array->rank).text,
                              shape_string(ctx, wanted), reason);
}

static bool read_input(const Op *func, Sample sample, int number, NpyArray *array, Map *sizes)
{
    const char *name = func_input_name(func, number);
    const char *path =
        sample.is_file ? sample.path : find_file(func->ctx, sample.path, "input", number, name);
    if (!path)
        return diag_error(&func->ctx->diag, place(func, sample.path),
                          "there is no input_%d.npy or input_%d.pb for input '%s'", number, number,
                          name);
    int32_t type = (int32_t)value_elem(&func->regions[0].args[number]);
    return read_file(func, path, "input", name, type, array) &&
           check_shape(func, number, array, path, sizes);
}

/* Such a file belongs to another model, or was meant as another sample. No file is named "/". */
static bool refuse_surplus(const Op *func, Sample sample)
{
    int count = func_input_count(func);
    for (int i = 0; i < count; i++)
        if (!strncmp(func_input_name(func, i), "input_", strlen("input_")) &&
            strtol(func_input_name(func, i) + strlen("input_"), NULL, 10) == count)
            return true;
    const char *path =
        sample.is_file ? NULL : find_file(func->ctx, sample.path, "input", count, "/");
    return !path || diag_error(&func->ctx->diag, place(func, path),
                               "the model has only %d input%s; give each sample a folder of its "
                               "own, and leave out the inputs that -bind fixes",
                               count, count == 1 ? "" : "s");
}

bool sample_read_inputs(const Op *func, Sample sample, Arrays *inputs)
{
    *inputs = arrays_create(func_input_count(func));
    Arena scratch = {0};
    Map sizes = {.arena = &scratch};
    bool fine = refuse_surplus(func, sample);
    for (int i = 0; fine && i < inputs->count; i++)
        fine = read_input(func, sample, i, &inputs->at[i], &sizes);
    arena_release(&scratch);
    return fine;
}

bool sample_read_output(const Op *func, Sample sample, int number, int32_t type, NpyArray *output)
{
    *output = (NpyArray){0};
    const char *name = func_output_name(func, number);
    const char *path =
        sample.is_file ? NULL : find_file(func->ctx, sample.path, "output", number, name);
    return !path || read_file(func, path, "output", name, type, output);
}

bool sample_require_finite(const Op *func, Sample sample, Arrays inputs)
{
    bool has_elements = !inputs.count;
    for (int i = 0; i < inputs.count; i++) {
        const NpyArray *array = &inputs.at[i];
        size_t count = tensor_count(array);
        has_elements |= count > 0;
        for (size_t e = 0; tensor_is_float(array) && e < count; e++)
            if (!isfinite(tensor_element(array, e)))
                return diag_error(&func->ctx->diag, place(func, sample.path),
                                  "input '%s': element %zu is %Lg, but nothing can be measured "
                                  "unless all are finite",
                                  func_input_name(func, i), e, tensor_element(array, e));
    }
    return has_elements || diag_error(&func->ctx->diag, place(func, sample.path),
                                      "the sample is empty: none of its inputs has an element");
}
