/* Tensors whose data lies in another file.
 *
 * A model may only name files in its own folder or below. That is judged from the path as written:
 * in a Hugging Face cache both model and data are links into another folder, and must be followed.
 */
#include "frontend/onnx/importer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static const char *entry(const TensorProto *tensor, const char *key)
{
    for (size_t i = tensor->n_external_data; i--;)
        if (!strcmp(or_empty(tensor->external_data[i]->key), key))
            return or_empty(tensor->external_data[i]->value);
    return NULL;
}

/* Leaves `*number` as it is if there is no such entry. */
static bool number_entry(Importer *im, const TensorProto *tensor, const char *key, uint64_t *number)
{
    const char *digits = entry(tensor, key);
    if (!digits)
        return true;
    errno = 0;
    *number = strtoull(digits, NULL, 10);
    if (errno || !*digits || digits[strspn(digits, "0123456789")])
        return import_error(im, "the %s of its external data is \"%s\", not a number of bytes", key,
                            digits);
    return true;
}

/* Serialized messages in text IR can bring true external data into an image. */
static const char no_files[] = "its external data is not at hand";

const Attr *image_weights(Importer *im, const TensorProto *tensor)
{
    uint64_t position = UINT64_MAX;
    if (!number_entry(im, tensor, "offset", &position))
        return NULL;
    if (position < (uint64_t)im->image->count && im->image->weights[position])
        return im->image->weights[position];
    import_error(im, no_files);
    return NULL;
}

static bool leaves_folder(const char *location)
{
    if (*location == '/')
        return true;
    int depth = 0;
    for (const char *part = location; *part && depth >= 0; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && !strncmp(part, "..", 2))
            depth--;
        else if (length != 1 || *part != '.')
            depth++;
        part += length;
    }
    return depth < 0;
}

static const char *path_beside_model(Importer *im, const char *location)
{
    return intern(im->ctx, path_beside(&im->scratch, im->path, location));
}

const char *external_path(Importer *im, const TensorProto *tensor)
{
    const char *location = entry(tensor, "location");
    bool is_external = tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    return is_external && location && !leaves_folder(location) ? path_beside_model(im, location)
                                                               : NULL;
}

static const Bytes *data_file(Importer *im, const char *location)
{
    const char *path = path_beside_model(im, location);
    Bytes *contents = map_get(&im->data_files, path);
    if (contents)
        return contents;

    contents = ARENA_NEW(&im->scratch, Bytes, 1);
    const char *failure = file_map(im->ctx, path, contents);
    if (failure) {
        import_error(im, "cannot read its external data \"%s\": %s", path, failure);
        return NULL;
    }
    const char *placeholder = file_as_placeholder(*contents);
    if (placeholder) {
        import_error(im, "its external data \"%s\" is %s", path, placeholder);
        return NULL;
    }
    map_put(&im->data_files, path, contents);
    VEC_PUSH(&im->scratch, &im->paths, attr_string(im->ctx, path));
    if (im->options.data_files)
        VEC_PUSH(&im->ctx->arena, im->options.data_files, path);
    return contents;
}

bool external_data(Importer *im, const TensorProto *tensor, size_t size, Bytes *data)
{
    const char *location = or_empty(entry(tensor, "location"));
    if (im->image)
        return import_error(im, no_files);
    if (!*location)
        return import_error(im, "its data is external, but it names no file");
    if (leaves_folder(location))
        return import_error(im,
                            "its external data \"%s\" must be a relative path that stays within "
                            "the model's folder",
                            location);
    uint64_t offset = 0, length = size;
    if (!number_entry(im, tensor, "offset", &offset) ||
        !number_entry(im, tensor, "length", &length))
        return false;
    const Bytes *file = data_file(im, location);
    if (!file)
        return false;
    if (offset > file->size || length > file->size - offset)
        return import_error(im,
                            "its external data \"%s\" is too short: it has %zu bytes, and %" PRIu64
                            " are wanted at offset %" PRIu64,
                            location, file->size, length, offset);
    *data = (Bytes){file->at + offset, length};
    return true;
}

/* More than any file has, unless the tensor has a type and a size that gopt can compute with. */
static size_t likely_size(const TensorProto *tensor)
{
    size_t bits =
        elem_in(tensor->data_type, ELEMS_ANY) ? (size_t)elem_bits((Elem)tensor->data_type) : 0;
    for (size_t d = 0; d < tensor->n_dims; d++)
        if (__builtin_mul_overflow(bits, tensor->dims[d], &bits))
            return SIZE_MAX;
    return bits ? bits / 8 + (bits % 8 != 0) : SIZE_MAX;
}

static bool embed_tensor(Importer *im, TensorProto *tensor)
{
    Bytes data = {0};
    if (!tensor || tensor->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return true;
    if (!external_data(im, tensor, likely_size(tensor), &data))
        return false;
    tensor->raw_data = (ProtobufCBinaryData){data.size, (uint8_t *)data.at};
    tensor->has_raw_data = true;
    tensor->has_data_location = false;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    tensor->n_external_data = 0;
    return true;
}

static bool embed_sparse(Importer *im, const SparseTensorProto *sparse)
{
    return !sparse || (embed_tensor(im, sparse->values) && embed_tensor(im, sparse->indices));
}

static bool embed_graph(Importer *im, const GraphProto *graph)
{
    bool fine = true;
    for (size_t i = 0; fine && i < graph->n_initializer; i++)
        fine = embed_tensor(im, graph->initializer[i]);
    for (size_t i = 0; fine && i < graph->n_sparse_initializer; i++)
        fine = embed_sparse(im, graph->sparse_initializer[i]);
    for (size_t n = 0; fine && n < graph->n_node; n++)
        fine = external_embed(im, graph->node[n]);
    return fine;
}

bool external_embed(Importer *im, const NodeProto *node)
{
    bool fine = true;
    for (size_t a = 0; fine && im->options.for_export && a < node->n_attribute; a++) {
        AttributeProto *attribute = node->attribute[a];
        fine = embed_tensor(im, attribute->t) && embed_sparse(im, attribute->sparse_tensor);
        for (size_t i = 0; fine && i < attribute->n_tensors; i++)
            fine = embed_tensor(im, attribute->tensors[i]);
        for (size_t i = 0; fine && i < attribute->n_sparse_tensors; i++)
            fine = embed_sparse(im, attribute->sparse_tensors[i]);
        for (size_t i = 0; fine && subgraph_at(attribute, i); i++)
            fine = embed_graph(im, *subgraph_at(attribute, i));
    }
    return fine;
}
