/* Tensors. Raw and external data is borrowed from the mapped file, so a model's weights are never
 * copied; the other encodings are converted. Both ONNX and gopt's hosts are little-endian. */
#include "frontend/onnx/importer.h"

#include "frontend/onnx/packing.h"

#include <inttypes.h>

bool check_elem(Importer *im, int64_t elem)
{
    if (elem_in(elem, ELEMS_ANY))
        return true;
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, (int)elem);
    if (!known || known->value != elem)
        return import_error(im, "there is no element type %" PRId64, elem);
    return import_error(im, "the element type %s is not supported", known->name);
}

bool check_rank(Importer *im, size_t rank)
{
    return rank <= MAX_RANK ||
           import_error(im, "its rank is %zu, and at most %d is supported", rank, MAX_RANK);
}

const Type *checked_tensor_type(Importer *im, Elem elem, Shape shape)
{
    /* Zeros are left out, since strides are products of only some of the sizes. */
    int64_t bytes = elem_size(elem);
    for (int d = 0; d < shape.rank; d++) {
        int64_t size = dim_is_const(shape.at[d]) ? shape.at[d]->number : 0;
        if (size && __builtin_mul_overflow(bytes, size, &bytes)) {
            import_error(im, "the size of %s overflows", shape_string(im->ctx, shape));
            return NULL;
        }
    }
    return type_tensor(im->ctx, elem, shape);
}

static const Type *static_type(Importer *im, int64_t elem, size_t rank, const int64_t *dims)
{
    if (!check_elem(im, elem) || !check_rank(im, rank))
        return NULL;
    Shape shape = {0};
    for (size_t d = 0; d < rank; d++) {
        if (dims[d] < 0) {
            import_error(im, "axis %zu has the negative size %" PRId64, d, dims[d]);
            return NULL;
        }
        shape_append(&shape, dim_const(im->ctx, dims[d]));
    }
    return checked_tensor_type(im, (Elem)elem, shape);
}

static size_t size_of(Importer *im, const Type *type)
{
    return (size_t)type_bytes(im->ctx, type)->number;
}

static size_t count_of(Importer *im, const Type *type)
{
    return size_of(im, type) / (size_t)elem_size(type->elem);
}

static uint8_t *allocate_zeros(Importer *im, const Type *type)
{
    uint8_t *bytes = job_try_zeros(size_of(im, type));
    if (!bytes)
        import_error(im, "not enough memory for %s", type_string(im->ctx, type));
    return bytes;
}

static const Attr *adopt(Importer *im, const Type *type, uint8_t *bytes)
{
    return attr_tensor(im->ctx, type, blob_adopt(im->ctx, bytes, size_of(im, type)));
}

/* Elements that each lie in the low bytes of a slot. */
typedef struct Slots {
    const void *at;
    size_t count, width;
} Slots;

static Slots typed_field(const TensorProto *tensor)
{
    switch (tensor->data_type) {
    case ELEM_F32: return (Slots){tensor->float_data, tensor->n_float_data, sizeof(float)};
    case ELEM_F64: return (Slots){tensor->double_data, tensor->n_double_data, sizeof(double)};
    case ELEM_I64: return (Slots){tensor->int64_data, tensor->n_int64_data, sizeof(int64_t)};
    case ELEM_U32:
    case ELEM_U64: return (Slots){tensor->uint64_data, tensor->n_uint64_data, sizeof(uint64_t)};
    default: return (Slots){tensor->int32_data, tensor->n_int32_data, sizeof(int32_t)};
    }
}

static const Attr *from_slots(Importer *im, const Type *type, Slots slots)
{
    if (slots.count != count_of(im, type)) {
        import_error(im, "it holds %zu elements, but %s has %zu", slots.count,
                     type_string(im->ctx, type), count_of(im, type));
        return NULL;
    }
    uint8_t *bytes = allocate_zeros(im, type);
    if (!bytes)
        return NULL;
    size_t size = (size_t)elem_size(type->elem);
    for (size_t i = 0; i < slots.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)slots.at + i * slots.width, slots.width);
        if (type->elem == ELEM_BOOL)
            bits = bits != 0;
        memcpy(bytes + i * size, &bits, size);
    }
    return adopt(im, type, bytes);
}

static const Attr *from_bytes(Importer *im, const Type *type, Bytes data)
{
    if (data.size != packed_size(im->ctx, type)) {
        import_error(im, "it holds %zu bytes, but %s takes %zu", data.size,
                     type_string(im->ctx, type), packed_size(im->ctx, type));
        return NULL;
    }
    if (is_packed(type->elem))
        return unpack_tensor(im->ctx, type, data.at);
    /* Generated code relies on a boolean being 0 or 1. */
    for (size_t i = 0; type->elem == ELEM_BOOL && i < data.size; i++)
        if (data.at[i] > 1)
            return from_slots(im, type, (Slots){data.at, data.size, 1});
    return attr_tensor(im->ctx, type, blob_borrow(im->ctx, data.at, data.size));
}

/* A slot holds a whole byte's worth of 4-bit or 2-bit elements. */
static const Attr *from_typed_field(Importer *im, const Type *type, const TensorProto *tensor)
{
    if (elem_bits(type->elem) > 4)
        return from_slots(im, type, typed_field(tensor));
    uint8_t *packed = ARENA_NEW(&im->ctx->arena, uint8_t, tensor->n_int32_data);
    for (size_t i = 0; i < tensor->n_int32_data; i++)
        packed[i] = (uint8_t)tensor->int32_data[i];
    return from_bytes(im, type, (Bytes){packed, tensor->n_int32_data});
}

const Attr *tensor_import(Importer *im, const TensorProto *tensor)
{
    const Type *type = static_type(im, tensor->data_type, tensor->n_dims, tensor->dims);
    if (!type)
        return NULL;
    if (tensor->segment) {
        import_error(im, "a tensor that is split into segments is not supported");
        return NULL;
    }
    Bytes data = {tensor->raw_data.data, tensor->raw_data.len};
    bool is_external = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    if (im->image && is_external)
        return image_weights(im, tensor);
    if (im->image) /* which lies in no mapping */
        return data.size ? from_bytes(im, type, data) : from_typed_field(im, type, tensor);
    if (!is_external && !data.size)
        return from_typed_field(im, type, tensor);
    if (is_external && !external_data(im, tensor, packed_size(im->ctx, type), &data))
        return NULL;
    const Attr *mapped = from_bytes(im, type, data);
    if (mapped && (is_external || im->options.for_export)) /* which reads each weight once */
        blob_note_mapping(mapped->blob, data.at);
    return mapped;
}

/* Where value `number` of a sparse tensor goes, or -1 if that is outside it. An index is a position
 * in row-major order, or else a row of coordinates. */
static int64_t sparse_position(Importer *im, const Type *type, const Attr *indices, int64_t number)
{
    Shape space =
        indices->type->shape.rank == 1 ? SHAPE(shape_count(im->ctx, type->shape)) : type->shape;
    int64_t position = 0;
    for (int d = 0; d < space.rank; d++) {
        int64_t index = attr_tensor_element(indices, number * space.rank + d).i;
        if (index < 0 || index >= space.at[d]->number)
            return -1;
        position = position * space.at[d]->number + index;
    }
    return position;
}

static bool sparse_parts_fit(Importer *im, const Type *type, const Type *values,
                             const Type *indices)
{
    Shape rows = indices->shape;
    if (values->shape.rank == 1 && elem_in(indices->elem, ELEMS_SIGNED) &&
        (rows.rank == 1 || (rows.rank == 2 && dim_is(rows.at[1], type->shape.rank))) &&
        rows.at[0] == values->shape.at[0])
        return true;
    return import_error(im, "the values %s and the indices %s do not make a sparse %s",
                        type_string(im->ctx, values), type_string(im->ctx, indices),
                        type_string(im->ctx, type));
}

static const Attr *scatter(Importer *im, const Type *type, const Attr *values, const Attr *indices)
{
    uint8_t *bytes = allocate_zeros(im, type);
    const uint8_t *given = bytes ? blob_acquire(values->blob) : NULL;
    if (!given) {
        job_free(bytes);
        return NULL;
    }
    int size = elem_size(type->elem);
    for (int64_t i = 0; i < values->type->shape.at[0]->number; i++) {
        int64_t position = sparse_position(im, type, indices, i);
        if (position < 0) {
            import_error(im, "sparse index %" PRId64 " is outside %s", i,
                         shape_string(im->ctx, type->shape));
            blob_release(values->blob);
            job_free(bytes);
            return NULL;
        }
        memcpy(bytes + position * size, given + (values->splat ? 0 : i * size), (size_t)size);
    }
    blob_release(values->blob);
    return adopt(im, type, bytes);
}

const Attr *sparse_tensor_import(Importer *im, const SparseTensorProto *sparse)
{
    enum { FREE_ELEMENTS = 1 << 26, ELEMENTS_PER_VALUE = 1024 };
    if (!sparse->values) {
        import_error(im, "a sparse tensor has no values");
        return NULL;
    }
    const Type *type = static_type(im, sparse->values->data_type, sparse->n_dims, sparse->dims);
    const Attr *values = type ? tensor_import(im, sparse->values) : NULL;
    if (!values)
        return NULL;
    const Type *no_indices = type_tensor(im->ctx, ELEM_I64, SHAPE(dim_const(im->ctx, 0)));
    const Attr *indices = sparse->indices ? tensor_import(im, sparse->indices)
                                          : attr_tensor_copy(im->ctx, no_indices, "");
    if (!indices || !sparse_parts_fit(im, type, values->type, indices->type))
        return NULL;
    int64_t given = values->type->shape.at[0]->number;
    if (shape_count(im->ctx, type->shape)->number > FREE_ELEMENTS + ELEMENTS_PER_VALUE * given) {
        import_error(im,
                     "a sparse tensor is made dense, so it may have %d elements and %d for each "
                     "value, but %s has %" PRId64,
                     FREE_ELEMENTS, ELEMENTS_PER_VALUE, type_string(im->ctx, type), given);
        return NULL;
    }
    return scatter(im, type, values, indices);
}
