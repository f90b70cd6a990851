/* Weights go from their blobs to the file one at a time, so a lazy one is computed, written and
 * dropped. That works since every size is known beforehand. */
#include "frontend/onnx/exporter.h"

#include "frontend/onnx/packing.h"
#include "ir/support/job_file.h"

#include <fcntl.h>

/* External data is aligned, large tensors so that a runtime can map them. */
enum { SMALL_ALIGNMENT = 64, PAGE_ALIGNMENT = 4096, LARGE_TENSOR_BYTES = 1 << 20 };
/* A multiple of 8, so that packed elements fill whole bytes. */
enum { CHUNK_ELEMENTS = 4096 };

/* Where bytes go: to the stream, or else to the text. */
typedef struct Sink {
    FILE *stream;
    Text *text;
} Sink;

static void pour(Sink sink, const void *bytes, size_t size)
{
    if (sink.stream)
        fwrite(bytes, 1, size, sink.stream);
    else
        text_append(sink.text, bytes, size);
}

static bool pour_elements(Context *ctx, Sink sink, const Attr *tensor)
{
    const uint8_t *bytes = blob_acquire(tensor->blob);
    if (!bytes)
        return false;
    Elem elem = tensor->type->elem;
    size_t left = (size_t)shape_count(ctx, tensor->type->shape)->number, size = elem_size(elem);
    uint8_t repeated[CHUNK_ELEMENTS * sizeof(Scalar)], packed[CHUNK_ELEMENTS];
    for (size_t i = 0; tensor->splat && i < left && i < CHUNK_ELEMENTS; i++)
        memcpy(repeated + i * size, bytes, size);
    size_t step = tensor->splat || is_packed(elem) ? CHUNK_ELEMENTS : left;
    for (const uint8_t *at = tensor->splat ? repeated : bytes; left;) {
        size_t count = left < step ? left : step;
        if (is_packed(elem))
            pour(sink, packed, pack_elements(elem, at, count, packed));
        else
            pour(sink, at, count * size);
        at += tensor->splat ? 0 : count * size;
        left -= count;
    }
    blob_release(tensor->blob);
    return true;
}

static void put_tensor_type(Message message, const Type *type)
{
    for (int d = 0; d < type->shape.rank; d++)
        put_int(message, "dims", type->shape.at[d]->number);
    put_int(message, "data_type", type->elem);
}

bool put_tensor(Exporter *ex, Message message, const Attr *tensor)
{
    put_tensor_type(message, tensor->type);
    put_length(message, "raw_data", packed_size(ex->ctx, tensor->type));
    return pour_elements(ex->ctx, (Sink){.text = message.out}, tensor);
}

/* Where an initializer's parts go. */
typedef struct Place {
    size_t header_end; /* in the text of all headers */
    bool is_external;
    size_t padding; /* before it in the external data */
} Place;

typedef struct Plan {
    const char *location; /* of the external data, or NULL for none */
    Text headers;
    Place *places;
    size_t inside, outside; /* bytes of data in the model, and in the external file */
} Plan;

static void put_entry(Message tensor, const char *key, const char *value)
{
    Message entry = message_begin(tensor, "external_data");
    put_string(entry, "key", key);
    put_length(entry, "value", strlen(value)); /* a file's name must keep its bytes */
    text_add(entry.out, value);
    message_end(entry);
}

static Message initializer_begin(Text *out, const Initializer *initializer)
{
    Message graph = {&onnx__graph_proto__descriptor, .out = out};
    Message tensor = message_begin(graph, "initializer");
    put_tensor_type(tensor, initializer->tensor->type);
    put_string(tensor, "name", initializer->name);
    put_kept_string(tensor, "doc_string", attr_get(initializer->annotations, "onnx.doc"));
    put_kept_metadata(tensor, attr_get(initializer->annotations, "onnx.metadata"));
    put_kept_fields(tensor, attr_get(initializer->annotations, "onnx.rest"));
    return tensor;
}

static void put_external(Exporter *ex, Message tensor, const char *location, size_t offset,
                         size_t size)
{
    put_entry(tensor, "location", location);
    put_entry(tensor, "offset", arena_printf(&ex->scratch, "%zu", offset));
    put_entry(tensor, "length", arena_printf(&ex->scratch, "%zu", size));
    put_int(tensor, "data_location", ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL);
}

bool make_image(Exporter *ex)
{
    Text text = {0};
    text_append(&text, ex->head.data, ex->head.length);
    ex->image.count = ex->initializers.count;
    ex->image.weights = ARENA_NEW(&ex->ctx->arena, const Attr *, ex->initializers.count);
    bool fine = true;
    for (int i = 0; fine && i < ex->initializers.count; i++) {
        const Attr *weights = ex->initializers.at[i].tensor;
        Message tensor = initializer_begin(&text, &ex->initializers.at[i]);
        size_t size = packed_size(ex->ctx, weights->type);
        if (type_bytes(ex->ctx, weights->type)->number > SMALL_TENSOR_BYTES) {
            put_external(ex, tensor, "", (size_t)i, size);
            ex->image.weights[i] = weights;
        } else {
            put_length(tensor, "raw_data", size);
            fine = pour_elements(ex->ctx, (Sink){.text = &text}, weights);
        }
        message_end(tensor);
    }
    message_end((Message){ex->graph.type, &text, ex->graph.start});
    ex->image.bytes.size = text.length;
    ex->image.bytes.at = (const uint8_t *)text_finish(&text, &ex->ctx->arena);
    return fine;
}

static Place plan_initializer(Exporter *ex, Plan *plan, const Initializer *initializer)
{
    Message tensor = initializer_begin(&plan->headers, initializer);
    size_t size = packed_size(ex->ctx, initializer->tensor->type);
    if (!plan->location || size <= SMALL_TENSOR_BYTES) { /* shape inference needs small ones */
        put_length(tensor, "raw_data", size);
        message_end_before(tensor, size);
        plan->inside += size;
        return (Place){.header_end = plan->headers.length};
    }
    size_t padding =
        -plan->outside % (size < LARGE_TENSOR_BYTES ? SMALL_ALIGNMENT : PAGE_ALIGNMENT);
    put_external(ex, tensor, plan->location, plan->outside + padding, size);
    message_end(tensor);
    plan->outside += padding + size;
    return (Place){plan->headers.length, true, padding};
}

/* Returns whether protobuf's readers can take a model of that size. */
static bool make_plan(Exporter *ex, Plan *plan, const char *location, size_t other_bytes)
{
    text_release(&plan->headers);
    *plan = (Plan){location, .places = ARENA_NEW(&ex->scratch, Place, ex->initializers.count)};
    for (int i = 0; i < ex->initializers.count && plan->inside < INT32_MAX; i++)
        plan->places[i] = plan_initializer(ex, plan, &ex->initializers.at[i]);
    return other_bytes + plan->headers.length + plan->inside < INT32_MAX - PAGE_ALIGNMENT;
}

static bool pour_initializers(Exporter *ex, const Plan *plan, FILE *model, FILE *data)
{
    static const char zeros[PAGE_ALIGNMENT];
    size_t start = 0;
    for (int i = 0; i < ex->initializers.count; i++) {
        Place place = plan->places[i];
        fwrite(plan->headers.data + start, 1, place.header_end - start, model);
        start = place.header_end;
        FILE *stream = place.is_external ? data : model;
        fwrite(zeros, 1, place.padding, stream);
        if (!ferror(stream) &&
            !pour_elements(ex->ctx, (Sink){.stream = stream}, ex->initializers.at[i].tensor))
            return false;
    }
    return true;
}

static bool fail_at(Exporter *ex, const char *path, const char *message)
{
    return diag_error(&ex->ctx->diag, loc_file(&ex->ctx->arena, path, 0, 0), "%s", message);
}

/* Neither file replaces an old one until both are complete. */
static bool write_files(Exporter *ex, const Plan *plan, const Text *head, const char *const *paths)
{
    StagedFile *files[] = {job_file_create(), job_file_create()};
    int count = plan->outside ? 2 : 1;
    ErrorText error;
    bool fine = true;
    for (int i = 0; fine && i < count; i++)
        fine = staged_file_open(files[i], paths[i], &error) || fail_at(ex, paths[i], error.text);
    /* Blocks that are reserved at once fill twice as fast. It is no matter if they cannot be. */
    size_t sizes[] = {head->length + plan->headers.length + plan->inside, plan->outside};
    for (int i = 0; fine && i < count; i++)
        fallocate(fileno(files[i]->stream), FALLOC_FL_KEEP_SIZE, 0, (off_t)sizes[i]);
    if (fine)
        fwrite(head->data, 1, head->length, files[0]->stream);
    fine = fine && pour_initializers(ex, plan, files[0]->stream, files[1]->stream);
    for (int i = 0; fine && i < count; i++)
        fine = staged_file_finish(files[i], &error) || fail_at(ex, paths[i], error.text);
    for (int i = count; fine && i--;)
        fine = staged_file_commit(files[i], &error) || fail_at(ex, paths[i], error.text);
    for (int i = 0; i < COUNT_OF(files); i++)
        job_file_destroy(files[i]);
    return fine;
}

static const char *folder_of(Exporter *ex, const char *path)
{
    return arena_printf(&ex->scratch, "%.*s.", (int)(basename(path) - path), path);
}

/* Unless the input is itself replaced, it needs its external data as they are. If it is, it needs
 * the new data in its own folder. */
static bool spares_input(Exporter *ex, const char *const *paths, int count)
{
    const Attr *read = ex->files;
    for (int i = 0; read && i < read->count && read->items[i]->kind == ATTR_STRING; i++) {
        const char *needed = read->items[i]->string;
        if (!i && paths_are_one_name(needed, paths[0]))
            return count == 1 ||
                   paths_are_one_name(folder_of(ex, needed), folder_of(ex, paths[0])) ||
                   fail_at(ex, paths[0],
                           "a link joins this file to the input in another folder, which would not "
                           "find the external data; name another output with -o");
        for (int k = 0; k < count; k++)
            if (paths_are_one_name(needed, paths[k]))
                return fail_at(ex, paths[k],
                               "the input needs this file, which would be overwritten; name "
                               "another output with -o");
    }
    return true;
}

bool encoded_write(EncodedModel *model, const char *path)
{
    Exporter *ex = model;
    const char *paths[] = {path, arena_printf(&ex->scratch, "%s.data", path)};
    Plan plan = {0};
    size_t others = ex->head.length;
    bool fine = (!ex->options.external_data && make_plan(ex, &plan, NULL, others)) ||
                make_plan(ex, &plan, basename(paths[1]), others) ||
                fail_at(ex, path, "the model would have over 2 GB besides its external data");
    message_end_before(ex->graph, plan.headers.length + plan.inside);
    fine = fine && spares_input(ex, paths, plan.outside ? 2 : 1) &&
           write_files(ex, &plan, &ex->head, paths);
    text_release(&plan.headers);
    return fine;
}
