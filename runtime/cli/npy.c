/* A .npy file is a magic string, a version, the length of a header, the header, and the elements.
 * The header is a Python dictionary:
 *
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
 */
#include "runtime/cli/npy.h"

#include "runtime/format/element.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, LONGEST_HEADER = 65535, DATA_ALIGNMENT = 64 };

typedef struct Storage {
    bool is_big_endian;
    bool is_column_major;
} Storage;

/* The header */

static const char *skip_spaces(const char *at)
{
    while (isspace((unsigned char)*at))
        at++;
    return at;
}

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

/* Returns where the key's value starts, or an empty string. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at || !is_quote(at[strlen(key)]))
        return "";
    at = skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? skip_spaces(at + 1) : "";
}

static bool malformed(ErrorText *error, const char *key)
{
    return error_text_set(error, "the .npy header has no valid '%s'", key);
}

static bool parse_type(const char *at, NpyArray *array, Storage *storage, ErrorText *error)
{
    if (*at == '[')
        return error_text_set(error, "the array has named fields; save a plain array of numbers");
    if (!is_quote(*at++))
        return malformed(error, "descr");
    const char *description = at;
    storage->is_big_endian = *at == '>';
    if (*at && strchr("<>|=", *at))
        at++;
    /* NumPy saves the types of the ml_dtypes package as raw bytes, of kind V, but for
     * float8_e5m2, which is f1. */
    char kind = *at == 'V' || !strncmp(at, "f1", 2) ? 'u' : *at;
    if (kind && isdigit((unsigned char)at[1]) && is_quote(at[2])) {
        for (array->type = 0; array->type < ENGINE_ELEMENT_LIMIT; array->type++) {
            const EngineElement *element = engine_element(array->type);
            if (element && !element->is_bit_pattern && element->kind == kind &&
                element->bytes == at[1] - '0')
                return true;
        }
    }
    return error_text_set(error, "the array's type is '%.*s', not a float, an integer or a bool",
                          (int)strcspn(description, "'\""), description);
}

static bool parse_shape(const char *at, NpyArray *array, ErrorText *error)
{
    if (*at != '(')
        return malformed(error, "shape");
    for (at = skip_spaces(at + 1); *at != ')'; at = skip_spaces(at + (*at == ','))) {
        if (array->rank == GOPT_MAX_RANK)
            return error_text_set(error, "the array has more than %d axes", GOPT_MAX_RANK);
        char *end = NULL;
        errno = 0;
        array->shape[array->rank++] = strtoll(at, &end, 10);
        if (end == at || errno)
            return malformed(error, "shape");
        at = skip_spaces(end + (*end == 'L')); /* as Python 2 wrote it */
    }
    return engine_tensor_bytes(array->type, array->rank, array->shape, &array->bytes) ||
           malformed(error, "shape");
}

static bool parse_header(const char *header, NpyArray *array, Storage *storage, ErrorText *error)
{
    const char *order = find_value(header, "fortran_order");
    storage->is_column_major = strncmp(order, "True", strlen("True")) == 0;
    if (!storage->is_column_major && strncmp(order, "False", strlen("False")) != 0)
        return malformed(error, "fortran_order");
    return parse_type(find_value(header, "descr"), array, storage, error) &&
           parse_shape(find_value(header, "shape"), array, error);
}

static bool read_header(FILE *in, NpyArray *array, Storage *storage, ErrorText *error)
{
    unsigned char start[MAGIC_BYTES + 2] = {0};
    bool is_whole = fread(start, sizeof start, 1, in) == 1;
    if (ferror(in))
        return error_text_set(error, "cannot read the file: %s", strerror(errno));
    if (!is_whole || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return error_text_set(error, "this is not a .npy file; numpy.save writes one");
    int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return error_text_set(error, "the .npy format is %d, not 1, 2 or 3", version);

    char header[LONGEST_HEADER + 1];
    uint32_t length = 0;
    is_whole = fread(&length, version == 1 ? 2 : 4, 1, in) == 1;
    if (length > LONGEST_HEADER)
        return error_text_set(error, "the .npy header has over %d bytes", LONGEST_HEADER);
    if (!is_whole || fread(header, 1, length, in) != length)
        return error_text_set(error, "the .npy header is cut off");
    header[length] = '\0';
    return parse_header(header, array, storage, error);
}

/* The elements */

static void swap_bytes(unsigned char *data, size_t bytes, size_t width)
{
    for (unsigned char *element = data; element < data + bytes; element += width) {
        for (size_t i = 0; i < width / 2; i++) {
            unsigned char kept = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = kept;
        }
    }
}

static bool make_row_major(NpyArray *array, size_t width)
{
    char *rows = malloc(array->bytes);
    if (!rows)
        return false;
    for (size_t from = 0; from < array->bytes / width; from++) {
        size_t to = 0;
        size_t rest = from;
        for (int d = 0; d < array->rank; d++) {
            size_t size = (size_t)array->shape[d];
            to = to * size + rest % size;
            rest /= size;
        }
        memcpy(rows + to * width, (const char *)array->data + from * width, width);
    }
    free(array->data);
    array->data = rows;
    return true;
}

static bool cut_off(const NpyArray *array, ErrorText *error)
{
    return error_text_set(error, "the file is cut off: its shape needs %zu bytes", array->bytes);
}

static bool read_elements(FILE *in, NpyArray *array, Storage storage, ErrorText *error)
{
    /* A header may claim any size, so look before allocating. */
    struct stat status;
    if (fstat(fileno(in), &status) == 0 && S_ISREG(status.st_mode) &&
        array->bytes > (size_t)status.st_size)
        return cut_off(array, error);
    array->data = malloc(array->bytes + 1);
    if (!array->data)
        return error_text_set(error, "out of memory for %zu bytes", array->bytes);
    if (fread(array->data, 1, array->bytes, in) != array->bytes)
        return cut_off(array, error);

    const EngineElement *element = engine_element(array->type);
    unsigned char *data = array->data;
    if (storage.is_big_endian)
        swap_bytes(data, array->bytes, (size_t)element->bytes);
    if (element->kind == 'b')
        for (size_t i = 0; i < array->bytes; i++)
            data[i] = data[i] != 0;
    if (storage.is_column_major && array->bytes && !make_row_major(array, (size_t)element->bytes))
        return error_text_set(error, "out of memory for %zu bytes", array->bytes);
    return true;
}

bool npy_read(const char *path, NpyArray *array, ErrorText *error)
{
    *array = (NpyArray){0};
    FILE *in = fopen(path, "rbe");
    if (!in)
        return error_text_set(error, "cannot read the file: %s", strerror(errno));
    Storage storage = {0};
    bool ok = read_header(in, array, &storage, error) && read_elements(in, array, storage, error);
    fclose(in);
    if (!ok) {
        free(array->data);
        *array = (NpyArray){0};
    }
    return ok;
}

bool npy_require_type(NpyArray *array, int32_t type, ErrorText *error)
{
    const EngineElement *found = engine_element(array->type);
    const EngineElement *wanted = engine_element(type);
    if (!wanted)
        return error_text_set(error, "a .npy file cannot hold ONNX's element type %d", type);
    if (found->kind == wanted->kind && found->bytes == wanted->bytes) {
        array->type = type;
        return true;
    }
    error_text_set(error, "the file holds %s, but %s is wanted; ", found->name, wanted->name);
    if (wanted->is_bit_pattern)
        return error_text_append(
            error, "save its bit patterns, as array.astype(ml_dtypes.%s).view('uint%d')",
            wanted->name, wanted->bytes * 8);
    return error_text_append(error, "save it as array.astype('%s')", wanted->name);
}

void npy_write(FILE *out, const NpyArray *array)
{
    const EngineElement *element = engine_element(array->type);
    char header[128 + GOPT_MAX_RANK * sizeof "9223372036854775807, "];
    int length = sprintf(header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                         element->bytes == 1 ? '|' : '<', element->kind, element->bytes);
    for (int d = 0; d < array->rank; d++)
        length += sprintf(header + length, "%" PRId64 ", ", array->shape[d]);
    length += sprintf(header + length, "), }");

    /* The version and the length come before the header, and a newline ends it. */
    int unpadded = MAGIC_BYTES + 4 + length + 1;
    int padding = (DATA_ALIGNMENT - unpadded % DATA_ALIGNMENT) % DATA_ALIGNMENT;
    int total = length + padding + 1;
    fprintf(out, MAGIC "%c%c%c%c%s%*s\n", 1, 0, total % 256, total / 256, header, padding, "");
    if (array->bytes > 0)
        fwrite(array->data, 1, array->bytes, out);
}
