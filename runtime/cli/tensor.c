/* Elements are handled as bits in a 64-bit word, which on a little-endian machine one memcpy loads
 * or stores whatever their width. */
#include "runtime/cli/tensor.h"

#include "common/small_float.h"
#include "runtime/format/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FLOAT_DIGITS = 9 };

typedef union Bits {
    uint64_t word;
    float f32;
    double f64;
} Bits;

NpyArray tensor_of_output(GoptSession *session, int index)
{
    NpyArray array = {0};
    GoptType type = GOPT_FLOAT32;
    const int64_t *shape = NULL;
    const void *data = NULL;
    gopt_session_get_output(session, index, &type, &array.rank, &shape, &data);
    array.type = type;
    array.data = (void *)data;
    for (int d = 0; d < array.rank; d++)
        array.shape[d] = shape[d];
    engine_tensor_bytes(type, array.rank, shape, &array.bytes);
    return array;
}

size_t tensor_count(const NpyArray *array)
{
    return array->bytes / (size_t)engine_element(array->type)->bytes;
}

bool tensors_have_one_shape(const NpyArray *first, const NpyArray *second)
{
    return first->rank == second->rank &&
           !memcmp(first->shape, second->shape, (size_t)first->rank * sizeof *first->shape);
}

bool tensor_is_float(const NpyArray *array)
{
    return engine_element(array->type)->kind == 'f' || small_float(array->type);
}

long double tensor_element(const NpyArray *array, size_t index)
{
    const EngineElement *element = engine_element(array->type);
    size_t width = (size_t)element->bytes;
    Bits bits = {0};
    memcpy(&bits, (const char *)array->data + index * width, width);
    if (small_float(array->type))
        return small_float_decode(small_float(array->type), (unsigned)bits.word);
    switch (array->type) {
    case GOPT_FLOAT64: return bits.f64;
    case GOPT_FLOAT32: return bits.f32;
    case GOPT_UINT4: return bits.word & 15;
    case GOPT_UINT2: return bits.word & 3;
    case GOPT_INT4: return (int64_t)(bits.word << 60) >> 60;
    case GOPT_INT2: return (int64_t)(bits.word << 62) >> 62;
    default: break;
    }
    if (element->kind != 'i')
        return bits.word;
    int unused = 64 - 8 * element->bytes;
    return (int64_t)(bits.word << unused) >> unused;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static Bits random_element(int32_t type, uint64_t integer_limit, uint64_t random)
{
    double real = (double)(int64_t)random * 0x1p-63;
    Bits bits = {0};
    if (small_float(type))
        return (Bits){.word = small_float_encode(small_float(type), real)};
    switch (type) {
    case GOPT_FLOAT64: bits.f64 = real; break;
    case GOPT_FLOAT32: bits.f32 = (float)real; break;
    default: bits.word = random % integer_limit;
    }
    return bits;
}

void tensor_fill_random(NpyArray *array, int64_t index_limit, uint64_t seed)
{
    const EngineElement *element = engine_element(array->type);
    size_t width = (size_t)element->bytes;
    uint64_t limit = 2;
    if (index_limit > 0) {
        bool is_narrow = element->kind == 'b' || element->is_bit_pattern;
        uint64_t representable = is_narrow ? 2 : UINT64_C(1) << (8 * width - 1);
        limit = (uint64_t)index_limit < representable ? (uint64_t)index_limit : representable;
    }
    for (size_t offset = 0; offset < array->bytes; offset += width) {
        Bits bits = random_element(array->type, limit, next_random(&seed));
        memcpy((char *)array->data + offset, &bits, width);
    }
}

ListText tensor_format_list(const int64_t *numbers, int count)
{
    ListText list = {"["};
    int length = 1;
    for (int i = 0; i < count; i++)
        length += sprintf(list.text + length, "%s%" PRId64, i ? ", " : "", numbers[i]);
    list.text[length] = ']';
    return list;
}

ListText tensor_format_position(const NpyArray *array, size_t flat)
{
    int64_t position[GOPT_MAX_RANK] = {0};
    for (int d = array->rank - 1; d >= 0; d--) {
        position[d] = (int64_t)flat % array->shape[d];
        flat /= (size_t)array->shape[d];
    }
    return tensor_format_list(position, array->rank);
}

char *tensor_find_file(const char *folder, const char *role, int index, const char *name,
                       const char *extension)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s_%d%s", folder, role, index, extension) >= 0) {
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    /* A name comes from the model, and must not lead out of the folder. */
    if (!strchr(name, '/') && asprintf(&path, "%s/%s%s", folder, name, extension) >= 0) {
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* As numpy.isclose, with NaNs equal. */
static bool is_close(long double actual, long double expected, double rtol, double atol)
{
    if (!isfinite(actual) || !isfinite(expected))
        return actual == expected || (isnan(actual) && isnan(expected));
    return fabsl(actual - expected) <= atol + rtol * fabsl(expected);
}

bool tensor_compare(const NpyArray *actual, const NpyArray *expected, const char *name, double rtol,
                    double atol, ErrorText *why)
{
    if (!tensors_have_one_shape(actual, expected))
        return error_text_set(why, "output '%s' has shape %s, but %s is expected", name,
                              tensor_format_list(actual->shape, actual->rank).text,
                              tensor_format_list(expected->shape, expected->rank).text);
    bool is_float = tensor_is_float(actual);
    size_t count = tensor_count(actual);
    size_t wrong = 0;
    size_t worst = 0;
    long double worst_error = 0;
    for (size_t i = 0; i < count; i++) {
        long double got = tensor_element(actual, i);
        long double wanted = tensor_element(expected, i);
        if (is_float ? is_close(got, wanted, rtol, atol) : got == wanted)
            continue;
        wrong++;
        long double error = isnan(got - wanted) ? INFINITY : fabsl(got - wanted);
        if (error > worst_error) {
            worst = i;
            worst_error = error;
        }
    }
    if (wrong == 0)
        return true;
    int digits = is_float ? FLOAT_DIGITS : INTEGER_DIGITS;
    return error_text_set(why,
                          "output '%s' differs in %zu of %zu elements; the worst, at %s, is %.*Lg, "
                          "but %.*Lg is expected",
                          name, wrong, count, tensor_format_position(actual, worst).text, digits,
                          tensor_element(actual, worst), digits, tensor_element(expected, worst));
}
