/* Reads dimensions and types. Dimensions go through the simplifying constructors, so the text may
 * spell one in any way. */
#include "ir/dim_limits.h"
#include "ir/text/reader.h"
#include "ir/text/spelling.h"

#include <errno.h>
#include <stdlib.h>

bool read_integer(Reader *r, const Syntax *node, Elem elem, int64_t *value)
{
    bool negative;
    const Syntax *digits = unsigned_part(node, &negative);
    if (digits->kind != SYNTAX_INTEGER)
        return reader_error(r, node, "expected an integer");
    errno = 0;
    uint64_t size = strtoull(digits->text, NULL, 10);
    uint64_t most = negative ? -(uint64_t)scalar_lowest(elem).i : (uint64_t)scalar_highest(elem).i;
    if (errno || size > most)
        return reader_error(r, node, "%s%s is out of the range of %s", negative ? "-" : "",
                            digits->text, elem_name(elem));
    *value = (int64_t)(negative ? -size : size);
    return true;
}

static Dim read_symbol(Reader *r, const Syntax *node)
{
    if (node->kind == SYNTAX_NAME) {
        Dim index = map_get(&r->indices, node->text);
        if (index)
            return index;
        if (index_name_number(node->text) >= 0) {
            reader_error(r, node, "the index %s is not in scope", node->text);
            return NULL;
        }
    }
    Dim bounded = map_get(&r->bounded_sizes, node->text);
    return bounded ? bounded : dim_size(r->ctx, node->text, LARGEST_SIZE);
}

static Dim read_binary(Reader *r, const Syntax *node)
{
    static Dim (*const operations[])(Dim, Dim) = {
        [SYNTAX_ADD] = dim_add,    [SYNTAX_SUBTRACT] = dim_sub,  [SYNTAX_MULTIPLY] = dim_mul,
        [SYNTAX_DIVIDE] = dim_div, [SYNTAX_REMAINDER] = dim_mod, [SYNTAX_MIN] = dim_min,
        [SYNTAX_MAX] = dim_max,
    };
    Dim left = read_dim(r, part(node, 0));
    Dim right = left ? read_dim(r, part(node, 1)) : NULL;
    if (!right)
        return NULL;
    if ((node->kind == SYNTAX_DIVIDE || node->kind == SYNTAX_REMAINDER) && right->high <= 0) {
        reader_error(r, part(node, 1), "the divisor is %s, but must be positive",
                     dim_string(right));
        return NULL;
    }
    return operations[node->kind](left, right);
}

static Dim read_unchecked(Reader *r, const Syntax *node)
{
    bool negative;
    int64_t number = 0;
    if (unsigned_part(node, &negative)->kind == SYNTAX_INTEGER)
        return read_integer(r, node, ELEM_I64, &number) ? dim_const(r->ctx, number) : NULL;
    if (node->kind == SYNTAX_NAME || node->kind == SYNTAX_STRING)
        return read_symbol(r, node);
    if (node->kind != SYNTAX_GROUP && !negative)
        return read_binary(r, node);
    Dim inner = read_dim(r, part(node, 0));
    return inner && negative ? dim_mulc(inner, -1) : inner;
}

Dim read_dim(Reader *r, const Syntax *node)
{
    Dim d = read_unchecked(r, node);
    if (!d || d->kind != DIM_OVERFLOW)
        return d;
    reader_error(r, node,
                 "this dimension overflows 64 bits, or is too intricate: over %d terms, %d factors "
                 "in a term or %d parts in all",
                 DIM_MOST_TERMS, DIM_MOST_FACTORS, DIM_MOST_WEIGHT);
    return NULL;
}

static bool read_shape(Reader *r, const Syntax *sizes, Shape *shape)
{
    if (sizes->parts.count > MAX_RANK)
        return reader_error(r, sizes, "the rank is %d, but at most %d is supported",
                            sizes->parts.count, MAX_RANK);
    for (int d = 0; d < sizes->parts.count; d++) {
        Dim size = read_dim(r, part(sizes, d));
        if (!size)
            return false;
        if (size->high < 0)
            return reader_error(r, part(sizes, d), "the size %s is negative", dim_string(size));
        shape_append(shape, size);
    }
    return true;
}

static bool read_layout(Reader *r, const Syntax *axes, int rank, Layout *layout)
{
    unsigned seen = 0;
    for (int d = 0; d < axes->parts.count && d < rank; d++) {
        if (!read_integer(r, part(axes, d), ELEM_U8, &layout->order[d]))
            return false;
        seen |= layout->order[d] < rank ? 1U << layout->order[d] : 0;
    }
    return (axes->parts.count == rank && seen == (1U << rank) - 1) ||
           reader_error(r, axes, "the order must list each of the %d axes once", rank);
}

static const Type *read_array(Reader *r, const Syntax *node)
{
    Elem elem = elem_from_name(part(node, 0)->text);
    if (elem == ELEM_NONE) {
        reader_error(r, node, "unknown element type '%s'", part(node, 0)->text);
        return NULL;
    }
    Shape shape = {0};
    if (!read_shape(r, part(node, 1), &shape))
        return NULL;
    Layout layout = layout_row_major(shape.rank);
    if (part(node, 2)->parts.count && !read_layout(r, part(node, 2), shape.rank, &layout))
        return NULL;
    return type_with_layout(r->ctx, type_tensor(r->ctx, elem, shape), layout);
}

static const Type *read_buffer(Reader *r, const Syntax *node)
{
    const Type *inner = read_type(r, part(node, 0));
    if (!inner)
        return NULL;
    if (inner->kind == TYPE_SCALAR && inner->lanes == 1)
        return type_pointer(r->ctx, inner->elem);
    if (inner->kind == TYPE_TENSOR && type_is_row_major(inner))
        return type_buffer(r->ctx, inner->elem, inner->shape);
    reader_error(r, node, "a buffer holds an element type or a row-major array, not %s",
                 type_string(r->ctx, inner));
    return NULL;
}

static const Type *read_placed_buffer(Reader *r, const Syntax *node)
{
    const Type *type = read_buffer(r, node);
    if (!type || node->parts.count == 1)
        return type;
    const Syntax *name = part(node, 1);
    for (Memory memory = MEMORY_HOST; memory <= MEMORY_SHARED; memory++)
        if (!strcmp(name->text, memory_name(memory)))
            return type_in_memory(r->ctx, type, memory);
    reader_error(r, name, "unknown memory '%s'; a buffer is in host, device or shared memory",
                 name->text);
    return NULL;
}

const Type *read_type(Reader *r, const Syntax *node)
{
    switch (node->kind) {
    case SYNTAX_BLANK: return type_unknown(r->ctx);
    case SYNTAX_ARRAY: return read_array(r, node);
    case SYNTAX_BUFFER: return read_placed_buffer(r, node);
    default: break;
    }
    const Type *type = type_from_name(r->ctx, node->text);
    if (!type)
        reader_error(r, node, "unknown type '%s'; types look like f32, f32x8 and f32[2, N]",
                     node->text);
    return type;
}
