/* Gives every tensor a buffer, and every kernel the parallel loops that its schedule describes. A
 * tensor is copied to the other side once, just before the first kernel there that reads it. */
#include "dialects/eval/eval.h"
#include "dialects/loop/flow.h"
#include "dialects/loop/gpu.h"
#include "ir/cleanup.h"
#include "lowering/append.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/packing.h"
#include "lowering/label.h"
#include "lowering/passes.h"
#include "lowering/placement.h"

typedef struct Lowering {
    PassContext *pass;
    const Target *target;
    Builder b;
    Map buffers[MEMORY_DEVICE + 1]; /* for each side, from tensors to buffers */
    bool copying;                   /* the GPU's queue may hold a copy */
} Lowering;

/* A constant's data is row-major, so one with another layout is rearranged. */
static const Attr *data_in_memory_order(Builder *b, const Value *tensor)
{
    if (type_is_row_major(tensor->type))
        return value_constant(tensor);
    Region scratch = {0};
    Builder aside = builder_at_end(b->ctx, b->arena, &scratch, b->loc);
    Value *logical = build_constant(&aside, value_constant(tensor));
    Space stored = generate_begin(&aside, type_to_memory_order(tensor->type, value_shape(tensor)));
    Index at = type_from_memory_order(tensor->type, stored.index);
    generate_end(&aside, stored, tile_load(&aside, logical, at));
    return evaluate(stored.op);
}

static const Type *buffer_type(Context *ctx, const Value *tensor, Memory memory)
{
    return type_in_memory(ctx, type_buffer(ctx, value_elem(tensor), value_shape(tensor)), memory);
}

static bool provide(Lowering *l, Value *tensor, Memory memory);

/* The place of a join's piece. */
static Value *place_in_join(Lowering *l, const Value *piece, Memory memory)
{
    const Use *use = piece->uses;
    while (!op_is(use->user, TILE_JOIN))
        use = use->next;
    Value *whole = op_result(use->user);
    int64_t axis = op_int(use->user, "axis");
    Index start = index_new(l->b.ctx, value_rank(whole));
    for (const Use *earlier = use->user->operands; earlier != use; earlier++)
        start.at[axis] = dim_add(start.at[axis], value_shape(earlier->value).at[axis]);
    provide(l, whole, memory);
    return loop_view(&l->b, map_get(&l->buffers[memory], whole),
                     type_offset(l->b.ctx, whole->type, start));
}

/* Makes sure that the tensor has a buffer in `memory`, which holds it if it has been computed. */
static bool provide(Lowering *l, Value *tensor, Memory memory)
{
    if (tensor->type->wraps)
        return true; /* its chain has a ring for it */
    Value *storage = storage_of(tensor), *buffer = map_get(&l->buffers[memory], storage);
    if (!buffer && value_constant(storage)) {
        buffer = constant_buffer(&l->b, data_in_memory_order(&l->b, storage), memory);
    } else if (!buffer && storage->type->whole) {
        buffer = place_in_join(l, storage, memory);
    } else if (!buffer) {
        Dim count = shape_count(l->b.ctx, value_shape(storage));
        buffer = loop_alloc(&l->b, value_elem(storage), count, memory);
        Value *other = map_get(&l->buffers[memory == MEMORY_HOST], storage);
        if (other)
            gpu_copy(&l->b, other, buffer, count);
        l->copying |= other != NULL;
    }
    map_put(&l->buffers[memory], storage, buffer);
    map_put(&l->buffers[memory], tensor, buffer);
    return buffer;
}

static void finish_copies(Lowering *l)
{
    if (l->copying)
        gpu_wait(&l->b);
    l->copying = false;
}

/* A product has a task for each panel, however little there is to do in it. */
static void set_claims(Op *first)
{
    enum { FLOPS_OF_A_CLAIM = 256 << 10 };
    for (Op *op = first; op; op = op->next) {
        if (!op_attr(op, "flops") || op_attr(op, "claim"))
            continue;
        Dim tasks = op->regions[0].indices.at[0]->extent;
        Dim claim = dim_div(dim_mulc(tasks, FLOPS_OF_A_CLAIM), dim_maxc(op_dim(op, "flops"), 1));
        if (claim->kind != DIM_OVERFLOW && claim->high > 1)
            op_set_attr(op, "claim", attr_dim(claim));
    }
}

static bool lower_kernel(Lowering *l, Op *op)
{
    Scheduled kernel;
    const ScheduleKind *kind = schedule_read(l->pass, op, &kernel);
    if (!kind->lower)
        return true;
    Memory memory = kind->on_gpu ? MEMORY_DEVICE : MEMORY_HOST;
    FOR_NESTED_OPS(load, op)
        if (op_is(load, TILE_LOAD) && !provide(l, op_operand(load, 0), memory))
            return false;
    provide(l, op_result(op), memory);
    if (!kind->on_gpu)
        finish_copies(l);
    if (op_attr(op, "ring") || dim_is(shape_count(op->ctx, value_shape(op_result(op))), 0))
        return true;

    Arena scratch = {0};
    int reduce_lanes = kind->on_gpu ? 1 : kernel.target->vector_bytes / elem_size(ELEM_F32);
    const Op *before = l->b.region->last;
    Emitter e = {&l->b, &scratch, &l->buffers[memory], memory, reduce_lanes};
    bool lowered = chained_before(op) ? lower_chain(l->pass, op, &e, &l->buffers[memory])
                                      : kind->lower(&kernel, &e);
    arena_release(&scratch);
    Op *first = before ? before->next : l->b.region->first;
    label_launches(op, first);
    if (!kind->on_gpu)
        set_claims(first);
    return lowered;
}

/* Unlike those of other flow operations, its results lie in the arena. */
static bool lower_custom(Lowering *l, Op *op)
{
    Context *ctx = op->ctx;
    Memory memory = home_of(op_result(op), l->target);
    int count = op->operand_count + op->result_count;
    Value **buffers = ARENA_NEW(l->pass->scratch, Value *, 1 + count);
    const Attr **shapes = ARENA_NEW(l->pass->scratch, const Attr *, count);
    buffers[0] = constant_buffer(&l->b, op_attr(op, "parameters"), MEMORY_HOST);
    for (int i = 0; i < count; i++) {
        Value *tensor =
            i < op->operand_count ? op_operand(op, i) : &op->results[i - op->operand_count];
        if (!provide(l, tensor, memory))
            return false;
        buffers[1 + i] = map_get(&l->buffers[memory], tensor);
        shapes[i] = attr_dims(ctx, value_shape(tensor));
    }
    if (memory == MEMORY_HOST)
        finish_copies(l);
    build_op(&l->b, FLOW_CALL, NULL, (Values){1 + count, buffers},
             ATTRS({"name", op_attr(op, "name")}, {"plugin", op_attr(op, "plugin")},
                   {"inputs", attr_int(ctx, op->operand_count)},
                   {"shapes", attr_list(ctx, count, shapes)}));
    return true;
}

/* Its bodies move over as they are, and are lowered in their turn. */
static bool lower_flow(Lowering *l, Op *op)
{
    bool on_gpu = l->target->arch == ARCH_NVPTX && op->region_count;
    Memory memory = on_gpu ? MEMORY_DEVICE : MEMORY_HOST;
    Value **buffers = ARENA_NEW(l->pass->scratch, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        if (!provide(l, op_operand(op, i), memory))
            return false;
        buffers[i] = map_get(&l->buffers[memory], op_operand(op, i));
    }
    if (!on_gpu && op->operand_count)
        finish_copies(l);
    Op *lowered = build_untyped(&l->b, op->def, (Values){op->operand_count, buffers},
                                attr_entries(op->attrs), op->result_count);
    for (int r = 0; r < op->region_count; r++)
        FOR_OPS(inner, &op->regions[r])
            op_move(inner, &lowered->regions[r], NULL);
    for (int i = 0; i < op->result_count; i++) {
        lowered->results[i].type = buffer_type(op->ctx, &op->results[i], memory);
        map_put(&l->buffers[memory], &op->results[i], &lowered->results[i]);
    }
    return true;
}

static bool lower_body(Lowering *l, const Region *tiles)
{
    FOR_OPS(op, tiles) {
        l->b.loc = op->loc;
        if (is_kernel(op) && !lower_kernel(l, op))
            return false;
        if (is_flow_op(op) && !(op_is(op, FLOW_CUSTOM) ? lower_custom : lower_flow)(l, op))
            return false;
        if (op == tiles->last && op_is(tiles->owner, BUILTIN_BODY))
            finish_copies(l); /* the next round uses the same memory */
        if (op == tiles->last || op_is(op, BUILTIN_GUARD))
            build_untyped(&l->b, op->def, NO_VALUES, attr_entries(op->attrs), 0);
    }
    return true;
}

/* The inputs and then the outputs become the arguments, as buffers. */
static void lower_signature(Lowering *l, Op *func, const Op *end)
{
    Context *ctx = func->ctx;
    Region *body = &func->regions[0];
    Value *inputs = body->args;
    int input_count = body->arg_count;
    const Attr **names = ARENA_NEW(l->pass->scratch, const Attr *, end->operand_count);
    int count = input_count + end->operand_count;
    Memory *homes = ARENA_NEW(l->pass->scratch, Memory, count);
    for (int i = 0; i < count; i++) /* while the inputs are still the function's */
        homes[i] =
            home_of(i < input_count ? &inputs[i] : op_operand(end, i - input_count), l->target);
    region_add_args(&l->b, body, count);
    for (int i = 0; i < body->arg_count; i++) {
        Value *tensor = i < input_count ? &inputs[i] : op_operand(end, i - input_count);
        Memory memory = homes[i];
        body->args[i].type = buffer_type(ctx, tensor, memory);
        body->args[i].name = tensor->name;
        map_put(&l->buffers[memory], storage_of(tensor), &body->args[i]);
        if (i >= input_count)
            names[i - input_count] = attr_string(ctx, func_output_name(func, i - input_count));
    }
    op_set_attr(func, "outputs", attr_list(ctx, end->operand_count, names));
}

static bool run(PassContext *pass, Op *func)
{
    if (!schedule_function(pass, func))
        return false;
    FOR_OPS(op, &func->regions[0])
        if (op_attr(op, "ring") && !prepare_ring(pass, op))
            return false;
    Region *body = &func->regions[0], tiles = {.owner = func};
    FOR_OPS(op, body)
        op_move(op, &tiles, NULL);
    Lowering l = {pass, module_target(pass->module),
                  builder_at_end(pass->ctx, &pass->module->arena, body, func->loc),
                  .buffers = {{.arena = pass->scratch}, {.arena = pass->scratch}}};
    lower_signature(&l, func, tiles.last);
    FOR_OPS_REVERSE(op, &tiles)
        for (int i = joins_state(op); op_is(op, TILE_JOIN) && i < op->operand_count; i++)
            op_operand(op, i)->type =
                type_within(pass->ctx, op_operand(op, i)->type, op_result(op)->type);
    bool lowered = lower_body(&l, &tiles);
    region_clear(&tiles);
    remove_dead_code(func);
    return lowered;
}

const Pass pass_tile_to_loop = {"tile-to-loop", "Build the loops that the schedules describe",
                                AT_TILE, .lowers = true, .run = run};
