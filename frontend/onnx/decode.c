/* From a path to a decoded model: map the file, check and slim it, and hand that to protobuf-c. */
#include "frontend/onnx/importer.h"
#include "frontend/onnx/wire.h"

/* Two bytes of a file can ask for a structure of hundreds. Real models take a few times the size of
 * their slim message, so these limits only stop a small file from exhausting memory. */
enum { FREE_ALLOWANCE = 64 << 20, ALLOWANCE_PER_BYTE = 16 };

typedef struct Budget {
    Arena *arena;
    size_t left;
    bool exceeded;
} Budget;

static void *budget_alloc(void *user, size_t size)
{
    Budget *budget = user;
    if (size > budget->left) {
        budget->exceeded = true;
        return NULL;
    }
    budget->left -= size;
    return arena_alloc(budget->arena, size);
}

static void budget_free(void *user, void *memory)
{
    (void)user;
    (void)memory;
}

ProtobufCMessage *message_decode(Diag *diag, Loc loc, Arena *arena,
                                 const ProtobufCMessageDescriptor *type, Bytes bytes)
{
    Text slim = {0};
    bool sound = wire_slim(diag, loc, type, bytes, &slim);
    Budget budget = {arena, FREE_ALLOWANCE + ALLOWANCE_PER_BYTE * slim.length, false};
    ProtobufCAllocator allocator = {budget_alloc, budget_free, &budget};
    ProtobufCMessage *message =
        sound ? protobuf_c_message_unpack(type, &allocator, slim.length, (uint8_t *)slim.data)
              : NULL;
    text_release(&slim);
    wire_resolve(message);
    if (budget.exceeded)
        diag_error(
            diag, loc,
            "decoding takes over %d MB plus %d times the model's size, which no real model needs",
            FREE_ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
    else if (sound && !message)
        diag_error(diag, loc, "not an ONNX model, or a damaged one");
    return message;
}

ModelProto *model_decode(Importer *im)
{
    Bytes file = im->options.contents;
    const char *failure = file.at ? NULL : file_map(im->ctx, im->path, &file);
    if (failure) {
        import_error(im, "cannot read the file: %s", failure);
        return NULL;
    }
    const char *format = file_as_other_format(file);
    if (format) {
        import_error(im, "not an ONNX model: the file is %s", format);
        return NULL;
    }
    return (ModelProto *)message_decode(&im->ctx->diag, im->file, &im->scratch,
                                        &onnx__model_proto__descriptor, file);
}
