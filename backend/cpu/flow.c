/* The run phase's functions: branches, loops, and what the plan could not settle because it rests
 * on data. Bodies are emitted in place. Nothing recurses, so each place that needs memory can have
 * a numbered site of its own, which the runtime grows and keeps from run to run. */
#include "backend/cpu/cpu.h"

#include "dialects/loop/flow.h"
#include "dialects/loop/gpu.h"
#include "dialects/loop/stages.h"

static LLVMValueRef word(Emitter *e, int64_t value)
{
    return llvm_int(e->i64, value);
}

static LLVMValueRef new_sites(Emitter *e, int count)
{
    e->program->site_count += count;
    return word(e, e->program->site_count - count);
}

static void return_if(Emitter *e, LLVMValueRef failed)
{
    LLVMBasicBlockRef next = emitter_add_block(e, "goes_on"), stop = emitter_add_block(e, "stops");
    LLVMBuildCondBr(e->builder, failed, stop, next);
    LLVMPositionBuilderAtEnd(e->builder, stop);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

/* The first argument is filled in here. */
static LLVMValueRef ask_for_memory(Emitter *e, size_t field, LLVMValueRef *arguments, int count)
{
    arguments[0] = call_pointer(e, offsetof(GoptCall, session));
    LLVMValueRef memory = call_runtime_for(e, e->pointer, field, arguments, count);
    return_if(e, LLVMBuildIsNull(e->builder, memory, ""));
    return memory;
}

static LLVMValueRef bytes_of(Emitter *e, const Value *buffer)
{
    return cpu_checked_size(e, type_bytes(e->program->ctx, buffer->type));
}

static LLVMValueRef side_of(Emitter *e, const Value *buffer)
{
    return word(e, buffer->type->memory == MEMORY_DEVICE);
}

static LLVMValueRef reserve(Emitter *e, LLVMValueRef site, const Value *buffer)
{
    LLVMValueRef arguments[] = {NULL, site, bytes_of(e, buffer), side_of(e, buffer)};
    return ask_for_memory(e, offsetof(GoptCall, reserve), arguments, COUNT_OF(arguments));
}

/* Functions */

/* An output gets its memory when the last of its sizes is known. */
typedef struct Frame {
    const Op *func;
    Map undefined; /* the sizes that the function has yet to define */
    bool *placed;
    LLVMValueRef sites; /* of a body's outputs, from this one on */
} Frame;

static bool awaits_size(const Frame *frame, const Value *output)
{
    for (int d = 0; d < value_rank(output); d++)
        if (dim_uses_any(value_shape(output).at[d], &frame->undefined))
            return true;
    return false;
}

static LLVMValueRef place_output(Emitter *e, int number)
{
    const Value *outputs = e->program->func->regions[0].args + func_input_count(e->program->func);
    if (!program_is_late(e->program, value_shape(&outputs[number])))
        return call_array_item(e, offsetof(GoptCall, outputs), e->pointer, number);
    cpu_write_output_shape(e, number, true);
    LLVMValueRef arguments[] = {NULL, word(e, number)};
    return ask_for_memory(e, offsetof(GoptCall, place_output), arguments, COUNT_OF(arguments));
}

static void place_outputs(Emitter *e, Frame *frame)
{
    const Region *code = &frame->func->regions[0];
    int inputs = func_input_count(frame->func);
    for (int i = 0; i < code->arg_count - inputs; i++) {
        const Value *output = &code->args[inputs + i];
        if (frame->placed[i] || awaits_size(frame, output))
            continue;
        frame->placed[i] = true;
        emitter_bind(
            e, output,
            frame->sites
                ? reserve(e, LLVMBuildAdd(e->builder, frame->sites, word(e, i), ""), output)
                : place_output(e, i));
    }
}

void cpu_emit_function(Emitter *e, const Op *func, LLVMValueRef sites)
{
    const Region *code = &func->regions[0];
    Frame frame = {func, {.arena = &e->arena}, ARENA_NEW(&e->arena, bool, code->arg_count), sites};
    for (int i = func_input_count(func); i < code->arg_count; i++)
        emitter_bind(e, &code->args[i], LLVMConstNull(e->pointer));
    FOR_OPS(op, code)
        for (int i = 0; i < op_defined_count(op); i++)
            map_put(&frame.undefined, op_defined_size(op, i), op);
    const Op *start = stage_start(func, NULL);
    FOR_OPS(op, code) {
        if (op == start)
            place_outputs(e, &frame);
        if (op != code->last)
            emit_op(e, op);
        for (int i = 0; i < op_defined_count(op); i++)
            map_put(&frame.undefined, op_defined_size(op, i), NULL);
        start = op_defined_count(op) ? stage_start(func, op) : start;
    }
}

static LLVMValueRef output_of(Emitter *e, const Op *body, int number)
{
    return map_get(&e->bound, &body->regions[0].args[func_input_count(body) + number]);
}

/* Sizes */

static void set_size(Emitter *e, Dim symbol, LLVMValueRef value)
{
    LLVMBuildStore(e->builder, value, call_late_size_address(e, symbol));
}

/* All at once, since the values may rest on the old ones. */
static void set_sizes(Emitter *e, const Op *op, int first, const Attr *dims)
{
    LLVMValueRef *values = ARENA_NEW(&e->arena, LLVMValueRef, dims->count);
    for (int i = 0; i < dims->count; i++) {
        values[i] = cpu_checked_dim(e, dims->items[i]->dim);
        cpu_check_at_most(e, values[i], LARGEST_SIZE, NULL);
    }
    for (int i = 0; i < dims->count; i++)
        set_size(e, op_defined_size(op, first + i), values[i]);
}

/* After a fault the data mean nothing, and must not steer the run. */
static void stop_after_fault(Emitter *e)
{
    LLVMValueRef fault =
        emit_word_address(e, e->builder, e->call, offsetof(GoptCall, fault) / WORD_BYTES);
    return_if(e, LLVMBuildIsNotNull(e->builder, LLVMBuildLoad2(e->builder, e->i64, fault, ""), ""));
}

static void emit_size(Emitter *e, const Op *op)
{
    stop_after_fault(e);
    LLVMValueRef value = op->operand_count
                             ? LLVMBuildLoad2(e->builder, e->i64, emitted_operand(e, op, 0), "")
                             : cpu_checked_dim(e, op_dim(op, "value"));
    cpu_check_at_most(e, value, LARGEST_SIZE, op_string(op, "message"));
    set_size(e, op_defined_size(op, 0), value);
}

/* Sizes that one operation defines are neighbours, so the runtime writes both. */
static void emit_decode_image(Emitter *e, const Op *op)
{
    stop_after_fault(e);
    LLVMValueRef bytes = cpu_checked_size(e, op_dim(op, "bytes"));
    LLVMValueRef sizes = call_late_size_address(e, op_defined_size(op, 0));
    LLVMValueRef arguments[] = {NULL, new_sites(e, 1), emitted_operand(e, op, 0), bytes, sizes};
    emitter_bind(
        e, op_result(op),
        ask_for_memory(e, offsetof(GoptCall, decode_image), arguments, COUNT_OF(arguments)));
}

/* Plugins */

static void emit_plugin_call(Emitter *e, const Op *op)
{
    enum { TENSOR_WORDS = 3 + GOPT_MAX_RANK };
    Program *program = e->program;
    int count = op->operand_count - 1;
    stop_after_fault(e);
    LLVMValueRef tensors = LLVMBuildAlloca(
        e->prologue, LLVMArrayType2(e->i64, (uint64_t)count * TENSOR_WORDS), "tensors");
    for (int i = 0; i < count; i++) {
        Shape shape = attr_as_shape(op_attr(op, "shapes")->items[i]);
        LLVMValueRef words[TENSOR_WORDS] = {emitted_operand(e, op, 1 + i),
                                            word(e, value_elem(op_operand(op, 1 + i))),
                                            word(e, shape.rank)};
        for (int d = 0; d < shape.rank; d++)
            words[3 + d] = cpu_checked_size(e, shape.at[d]);
        for (int w = 0; w < 3 + shape.rank; w++)
            LLVMBuildStore(e->builder, words[w],
                           emit_word_address(e, e->builder, tensors, i * TENSOR_WORDS + w));
    }
    const char *listed =
        intern(program->ctx,
               arena_printf(&e->arena, "%s %s", op_string(op, "plugin"), op_string(op, "name")));
    int64_t number = catalog_number(program->catalog, &program->catalog->operators, listed);
    int64_t inputs = op_int(op, "inputs");
    LLVMValueRef arguments[] = {NULL,
                                word(e, number),
                                emitted_operand(e, op, 0),
                                tensors,
                                word(e, inputs),
                                word(e, count - inputs - 1),
                                side_of(e, op_operand(op, 1))};
    ask_for_memory(e, offsetof(GoptCall, call_plugin), arguments, COUNT_OF(arguments));
}

/* Branches and loops */

static void emit_if(Emitter *e, const Op *op)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef holds = LLVMBuildIsNotNull(b, cpu_checked_dim(e, op_dim(op, "condition")), "");
    LLVMBasicBlockRef after = emitter_add_block(e, "join"), blocks[2];
    blocks[1] = emitter_add_block(e, "else");
    blocks[0] = emitter_add_block(e, "then");
    LLVMBuildCondBr(b, holds, blocks[0], blocks[1]);
    LLVMValueRef sites = new_sites(e, op->result_count);
    for (int r = 0; r < COUNT_OF(blocks); r++) {
        const Op *body = flow_body(op, r);
        LLVMPositionBuilderAtEnd(b, blocks[r]);
        for (int i = 0; i < op->operand_count; i++)
            emitter_bind(e, &body->regions[0].args[i], emitted_operand(e, op, i));
        cpu_emit_function(e, body, sites);
        set_sizes(e, op, 0, op_attr(body->regions[0].last, "sizes"));
        blocks[r] = LLVMGetInsertBlock(b);
        LLVMBuildBr(b, after);
    }
    LLVMPositionBuilderAtEnd(b, after);
    for (int i = 0; i < op->result_count; i++) {
        LLVMValueRef phi = LLVMBuildPhi(b, e->pointer, "");
        LLVMValueRef values[] = {output_of(e, flow_body(op, 0), i),
                                 output_of(e, flow_body(op, 1), i)};
        LLVMAddIncoming(phi, values, blocks, COUNT_OF(blocks));
        emitter_bind(e, &op->results[i], phi);
    }
}

/* What goes from round to round: these two, and then the results so far. */
enum { STATE_ROUND, STATE_AGAIN, STATE_RESULTS };

/* Rounds write to two sets of sites in turn, so that one can read what the last has written. */
static void emit_round(Emitter *e, const Op *op, const LLVMValueRef *state, LLVMValueRef *next)
{
    LLVMBuilderRef b = e->builder;
    const Op *body = flow_body(op, 0);
    const Region *code = &body->regions[0];
    int carried = (int)op_int(op, "carried");
    for (int i = 0; i < op->operand_count; i++)
        emitter_bind(e, &code->args[i],
                     i < carried ? state[STATE_RESULTS + i] : emitted_operand(e, op, i));
    LLVMValueRef turn = LLVMBuildAnd(b, state[STATE_ROUND], word(e, 1), "");
    LLVMValueRef offset = LLVMBuildMul(b, turn, word(e, op->result_count), "");
    cpu_emit_function(e, body, LLVMBuildAdd(b, offset, new_sites(e, 2 * op->result_count), ""));
    for (int i = 0; i < op->result_count; i++) {
        next[STATE_RESULTS + i] = output_of(e, body, i);
        if (i < carried)
            continue;
        const Value *piece = &code->args[op->operand_count + i];
        LLVMValueRef arguments[] = {NULL,
                                    new_sites(e, 1),
                                    state[STATE_ROUND],
                                    output_of(e, body, i),
                                    bytes_of(e, piece),
                                    side_of(e, piece)};
        next[STATE_RESULTS + i] =
            ask_for_memory(e, offsetof(GoptCall, append), arguments, COUNT_OF(arguments));
    }
    next[STATE_AGAIN] = LLVMBuildIsNotNull(b, cpu_checked_dim(e, op_dim(code->last, "again")), "");
    next[STATE_ROUND] = LLVMBuildAdd(b, state[STATE_ROUND], word(e, 1), "");
    set_sizes(e, op, 1, op_attr(code->last, "sizes"));
}

static void emit_repeat(Emitter *e, const Op *op)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef trips = cpu_checked_dim(e, op_dim(op, "trips"));
    cpu_check_at_most(e, trips, LARGEST_SIZE, NULL);
    set_sizes(e, op, 1, op_attr(op, "first"));
    int count = STATE_RESULTS + op->result_count;
    LLVMValueRef *state = ARENA_NEW(&e->arena, LLVMValueRef, count);
    LLVMValueRef *values = ARENA_NEW(&e->arena, LLVMValueRef, count);
    values[STATE_ROUND] = word(e, 0);
    values[STATE_AGAIN] = llvm_int(e->i1, true);
    for (int i = 0; i < op->result_count; i++)
        values[STATE_RESULTS + i] =
            i < op_int(op, "carried") ? emitted_operand(e, op, i) : LLVMConstNull(e->pointer);

    LLVMBasicBlockRef from = LLVMGetInsertBlock(b), after = emitter_add_block(e, "repeated");
    LLVMBasicBlockRef round = emitter_add_block(e, "round"), test = emitter_add_block(e, "repeat");
    LLVMBuildBr(b, test);
    LLVMPositionBuilderAtEnd(b, test);
    for (int i = 0; i < count; i++) {
        state[i] = LLVMBuildPhi(b, LLVMTypeOf(values[i]), "");
        LLVMAddIncoming(state[i], &values[i], &from, 1);
    }
    set_size(e, op_defined_size(op, 0), state[STATE_ROUND]);
    LLVMValueRef remains = LLVMBuildICmp(b, LLVMIntSLT, state[STATE_ROUND], trips, "");
    LLVMBuildCondBr(b, LLVMBuildAnd(b, remains, state[STATE_AGAIN], ""), round, after);

    LLVMPositionBuilderAtEnd(b, round);
    emit_round(e, op, state, values);
    from = LLVMGetInsertBlock(b);
    for (int i = 0; i < count; i++)
        LLVMAddIncoming(state[i], &values[i], &from, 1);
    LLVMBuildBr(b, test);

    LLVMPositionBuilderAtEnd(b, after);
    for (int i = 0; i < op->result_count; i++)
        emitter_bind(e, &op->results[i], state[STATE_RESULTS + i]);
}

bool cpu_emit_flow(Emitter *e, const Op *op)
{
    switch (op->def->code) {
    case FLOW_SIZE: emit_size(e, op); return true;
    case FLOW_DECODE_IMAGE: emit_decode_image(e, op); return true;
    case FLOW_CALL: emit_plugin_call(e, op); return true;
    case FLOW_IF: emit_if(e, op); return true;
    case FLOW_REPEAT: emit_repeat(e, op); return true;
    case BUILTIN_GUARD:
        if (!program_plans(e->program, op))
            cpu_check_guard(e, op);
        return true;
    case LOOP_ARENA:
        if (!program_plans(e->program, op))
            emitter_bind(e, op_result(op), reserve(e, new_sites(e, 1), op_result(op)));
        return !program_plans(e->program, op);
    default: return false;
    }
}
