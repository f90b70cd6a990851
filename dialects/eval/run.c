/* Runs a program: sweeps over the result, and interprets the body for one run of the row at a time.
 * Index arithmetic wraps and every load is checked, so no program can stray out of its tables. */
#include "dialects/eval/rows.h"

#include <inttypes.h>

typedef struct Machine {
    const Program *program;
    int64_t *slots;
    Scalar (*registers)[ROW_LANES];
    const char **tables;
    char *revised;  /* the result of an update */
    int64_t origin; /* the position that the registers' first lane stands for */
} Machine;

/* Consecutive positions along the row. */
typedef struct Run {
    int64_t first;
    int count;
} Run;

static int64_t multiply_add(int64_t a, int64_t b, int64_t c)
{
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

static void run_steps(int64_t *slots, const Steps *steps)
{
    for (int i = 0; i < steps->count; i++) {
        const Step *step = &steps->at[i];
        int64_t a = slots[step->a], b = slots[step->b], *to = &slots[step->to];
        switch (step->kind) {
        case DIM_MIN: *to = a < b ? a : b; break;
        case DIM_MAX: *to = a > b ? a : b; break;
        case DIM_FLOORDIV: *to = b > 0 ? a / b - (a % b < 0) : 0; break;
        case DIM_MOD: *to = b > 0 ? a % b + (a % b < 0 ? b : 0) : 0; break;
        default: *to = multiply_add(a, b, slots[step->c]);
        }
    }
}

static void set_variable(Machine *m, const Variable *variable, int64_t value)
{
    m->slots[variable->slot] = value;
    run_steps(m->slots, &variable->steps);
}

static int64_t value_at(Machine *m, const Formula *formula, int64_t position)
{
    if (formula->affine)
        return multiply_add(m->slots[formula->stride], position, m->slots[formula->value]);
    m->slots[m->program->position_slot] = position;
    run_steps(m->slots, &formula->steps);
    return m->slots[formula->value];
}

/* Whether the formula only rises or only falls over the run, so that its ends tell all. */
static bool is_monotonic(Machine *m, const Formula *formula, Run run)
{
    int64_t span;
    return formula->affine &&
           !__builtin_mul_overflow(m->slots[formula->stride], run.count - 1, &span) &&
           !__builtin_add_overflow(value_at(m, formula, run.first), span, &span);
}

static Row row_of(const Machine *m, Register r, Run run)
{
    char *lanes = (char *)m->registers[r.number];
    return (Row){r.elem, lanes + (run.first - m->origin) * r.size};
}

static bool in_range(const Machine *m, const Instruction *op, int64_t index, int64_t limit)
{
    return (index >= 0 && index < limit) ||
           diag_error(&m->program->ctx->diag, op->loc,
                      "index %" PRId64 " is outside [0, %" PRId64 ")", index, limit);
}

static bool check_bound(Machine *m, const Instruction *op, const Bound *bound, Run run)
{
    int step = run.count > 1 && is_monotonic(m, &bound->index, run) ? run.count - 1 : 1;
    for (int i = 0; i < run.count; i += step)
        if (!in_range(m, op, value_at(m, &bound->index, run.first + i), bound->limit))
            return false;
    return true;
}

static bool run_load(Machine *m, const Instruction *op, Run run)
{
    for (int i = 0; i < op->bounds.count; i++)
        if (!check_bound(m, op, &op->bounds.at[i], run))
            return false;
    const Formula *offset = &op->offset.index;
    const char *table = op->code == TILE_READ ? m->revised : m->tables[op->table];
    char *lanes = row_of(m, op->result, run).at;
    int size = op->result.size;
    if (offset->affine) {
        if (!check_bound(m, op, &op->offset, run))
            return false;
        const char *first = table + value_at(m, offset, run.first) * size;
        copy_strided(lanes, 1, first, m->slots[offset->stride], size, run.count);
        return true;
    }
    for (int i = 0; i < run.count; i++) {
        int64_t at = value_at(m, offset, run.first + i);
        if (!in_range(m, op, at, op->offset.limit))
            return false;
        copy_strided(lanes + i * size, 0, table + at * size, 0, size, 1);
    }
    return true;
}

static void copy_register(Machine *m, Register to, Register from)
{
    memcpy(m->registers[to.number], m->registers[from.number], (size_t)from.size);
}

/* Steps have no row, so this and run_repeat work on the first lane. */
static bool run_write(Machine *m, const Instruction *op, Run run)
{
    for (int i = 0; i < op->bounds.count; i++)
        if (!check_bound(m, op, &op->bounds.at[i], run))
            return false;
    if (!check_bound(m, op, &op->offset, run))
        return false;
    copy_register(m, op->result, op->operands[0]);
    char *place = m->revised + value_at(m, &op->offset.index, run.first) * op->result.size;
    memcpy(place, m->registers[op->result.number], (size_t)op->result.size);
    return true;
}

static void run_index(Machine *m, const Instruction *op, Run run)
{
    int64_t *lanes = row_of(m, op->result, run).at;
    for (int i = 0; i < run.count; i++)
        lanes[i] = value_at(m, &op->formulas.at[0], run.first + i);
}

static bool run_check(Machine *m, const Instruction *op, Run run)
{
    const int64_t *indices = row_of(m, op->operands[0], run).at;
    int64_t *lanes = row_of(m, op->result, run).at;
    for (int i = 0; i < run.count; i++) {
        if (indices[i] < 0 || indices[i] >= value_at(m, &op->formulas.at[0], run.first + i))
            return diag_error(&m->program->ctx->diag, op->loc, "%s", op->message);
        lanes[i] = indices[i];
    }
    return true;
}

static bool run_block(Machine *m, const Block *block, Run run);

static bool yield_block(Machine *m, const Instruction *op, const Block *block, Run run)
{
    if (!run_block(m, block, run))
        return false;
    Row to = row_of(m, op->result, run), from = row_of(m, block->result, run);
    copy_strided(to.at, 1, from.at, 1, op->result.size, run.count);
    return true;
}

/* The number of positions at the start of the run where the condition is `holds`, as it is at the
 * first. */
static int steady_length(Machine *m, const Formula *condition, Run run, bool holds)
{
    if (is_monotonic(m, condition, run) &&
        (value_at(m, condition, run.first + run.count - 1) >= 0) == holds)
        return run.count;
    int length = 1;
    while (length < run.count && (value_at(m, condition, run.first + length) >= 0) == holds)
        length++;
    return length;
}

static bool run_if(Machine *m, const Instruction *op, Run run)
{
    while (run.count) {
        Run part = run;
        bool holds = true;
        for (int i = 0; holds && i < op->formulas.count; i++) {
            holds = value_at(m, &op->formulas.at[i], part.first) >= 0;
            part.count = steady_length(m, &op->formulas.at[i], part, holds);
        }
        if (!yield_block(m, op, &op->blocks[holds ? 0 : 1], part))
            return false;
        run = (Run){run.first + part.count, run.count - part.count};
    }
    return true;
}

static bool run_lookup(Machine *m, const Instruction *op, Run run)
{
    int64_t index = *(int64_t *)row_of(m, op->operands[0], run).at;
    if (!in_range(m, op, index, value_at(m, &op->formulas.at[0], run.first)))
        return false;
    set_variable(m, op->variables.at[0], index);
    return yield_block(m, op, &op->blocks[0], run);
}

static bool accumulate(Machine *m, const Instruction *op, int axis, Scalar *totals, Run run)
{
    if (axis == op->variables.count) {
        if (!run_block(m, &op->blocks[0], run))
            return false;
        row_accumulate(op->reduction, totals, row_of(m, op->blocks[0].result, run), run.count);
        return true;
    }
    int64_t extent = value_at(m, &op->formulas.at[axis], run.first);
    for (int64_t i = 0; i < extent; i++) {
        set_variable(m, op->variables.at[axis], i);
        if (!accumulate(m, op, axis + 1, totals, run))
            return false;
    }
    return true;
}

static bool run_reduce(Machine *m, const Instruction *op, Run run)
{
    Scalar totals[ROW_LANES], identity = reduce_identity(op->reduction, op->result.elem);
    for (int i = 0; i < run.count; i++)
        totals[i] = identity;
    if (!accumulate(m, op, 0, totals, run))
        return false;
    row_write(row_of(m, op->result, run), run.count, totals);
    return true;
}

static bool run_repeat(Machine *m, const Instruction *op, Run run)
{
    int64_t rounds = value_at(m, &op->formulas.at[0], run.first);
    if (m->registers[op->operands[0].number][0].i < rounds)
        rounds = m->registers[op->operands[0].number][0].i;
    double *left = m->program->steps_left;
    if (left && rounds > 0 &&
        (*left -= (double)rounds * (1 + op->blocks[0].instructions.count)) < 0)
        return false;
    const Carried *carried = op->carried.at;
    for (int i = 0; i < op->carried.count; i++)
        copy_register(m, carried[i].staged, carried[i].first);
    for (int64_t round = 0; round < rounds; round++) {
        for (int i = 0; i < op->carried.count; i++)
            copy_register(m, carried[i].current, carried[i].staged);
        set_variable(m, op->variables.at[0], round);
        if (!run_block(m, &op->blocks[0], run))
            return false;
        for (int i = 0; i < op->carried.count; i++)
            copy_register(m, carried[i].staged, carried[i].next);
    }
    return true;
}

static void run_arithmetic(Machine *m, const Instruction *op, Run run)
{
    Row operands[COUNT_OF(op->operands)];
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = row_of(m, op->operands[i], run);
    row_compute(op->code, row_of(m, op->result, run), operands, op->operand_count, run.count);
}

static bool run_instruction(Machine *m, const Instruction *op, Run run)
{
    switch (op->code) {
    case TILE_LOAD:
    case TILE_READ: return run_load(m, op, run);
    case TILE_WRITE: return run_write(m, op, run);
    case TILE_REPEAT: return run_repeat(m, op, run);
    case TILE_IF: return run_if(m, op, run);
    case TILE_LOOKUP: return run_lookup(m, op, run);
    case TILE_REDUCE: return run_reduce(m, op, run);
    case ARITH_CHECK: return run_check(m, op, run);
    case ARITH_INDEX: run_index(m, op, run); return true;
    default: run_arithmetic(m, op, run); return true;
    }
}

static bool run_block(Machine *m, const Block *block, Run run)
{
    for (int i = 0; i < block->instructions.count; i++) {
        const Instruction *op = &block->instructions.at[i];
        int width = op->by_lane ? 1 : run.count;
        for (int lane = 0; lane < run.count; lane += width)
            if (!run_instruction(m, op, (Run){run.first + lane, width}))
                return false;
    }
    return true;
}

static bool sweep_from(Machine *m, int level, char *result, Run run)
{
    const Program *program = m->program;
    int size = program->body.result.size;
    if (level == program->sweeps.count) {
        if (!run_block(m, &program->body, run))
            return false;
        if (program->is_steps)
            return true;
        Row row = row_of(m, program->body.result, run);
        copy_strided(result, program->row_stride, row.at, 1, size, run.count);
        return true;
    }
    const Sweep *sweep = &program->sweeps.at[level];
    int64_t extent = program->uses_index ? sweep->extent : 1;
    for (int64_t i = 0; i < extent; i += sweep->variable ? 1 : ROW_LANES) {
        if (sweep->variable) {
            set_variable(m, sweep->variable, i);
        } else {
            run = (Run){i, extent - i < ROW_LANES ? (int)(extent - i) : ROW_LANES};
            m->origin = i;
        }
        if (!sweep_from(m, level + 1, result + i * sweep->stride * size, run))
            return false;
    }
    return true;
}

static Machine machine_create(Arena *arena, const Program *program)
{
    Machine m = {.program = program};
    m.slots = arena_copy(arena, program->slots.at, (size_t)program->slots.count * sizeof *m.slots);
    m.registers = arena_alloc(arena, (size_t)program->register_count * sizeof *m.registers);
    m.tables = ARENA_NEW(arena, const char *, program->tables.count);
    for (int i = 0; i < program->constants.count; i++) {
        Constant constant = program->constants.at[i];
        Elem elem = constant.target.elem;
        char bytes[sizeof(Scalar)];
        scalar_store(elem, bytes, constant.value);
        copy_strided(m.registers[constant.target.number], 1, bytes, 0, elem_size(elem), ROW_LANES);
    }
    run_steps(m.slots, &program->root.steps);
    return m;
}

bool program_run(const Program *program, void *result)
{
    Arena arena = {0};
    Machine m = machine_create(&arena, program);
    m.revised = result;
    int acquired = 0;
    while (acquired < program->tables.count &&
           (m.tables[acquired] = blob_acquire(program->tables.at[acquired])))
        acquired++;
    bool ok = acquired == program->tables.count && sweep_from(&m, 0, result, (Run){0, 1});
    while (acquired)
        blob_release(program->tables.at[--acquired]);
    arena_release(&arena);
    return ok;
}
