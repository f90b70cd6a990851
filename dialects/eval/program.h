/* A generate operation, compiled for the evaluator. It refers to no operation, so it can outlive
 * the kernel and fill a lazy blob.
 *
 * One axis of the result is the row. An instruction works on a run of up to ROW_LANES positions
 * along it, which spreads the cost of interpreting. Values live in registers, which are arrays of
 * their own element type; indices live in slots, which are single integers. */
#ifndef GOPT_DIALECTS_EVAL_PROGRAM_H
#define GOPT_DIALECTS_EVAL_PROGRAM_H

#include "dialects/tile/update.h"

enum { ROW_LANES = 128 };

/* slots[to] = a * b + c if `kind` is DIM_SUM; otherwise that division or extremum of a and b. */
typedef struct Step {
    DimKind kind;
    int to, a, b, c;
} Step;

typedef VEC(Step) Steps;

/* An index other than the row's. Setting it runs the steps of which it is the innermost input, so
 * index arithmetic is hoisted as far as it can be. */
typedef struct Variable {
    int slot, depth;
    Steps steps;
} Variable;

/* A dimension. If it is affine it is `slots[value] + slots[stride] * position`. Otherwise it is
 * `slots[value]` once `steps` have run for the position. */
typedef struct Formula {
    bool affine;
    int value, stride;
    Steps steps;
} Formula;

/* An index into a table, which must lie in [0, limit). */
typedef struct Bound {
    Formula index;
    int64_t limit;
} Bound;

typedef struct Register {
    int number;
    Elem elem;
    int size;    /* of an element */
    bool varies; /* along the row */
} Register;

typedef struct Block {
    VEC(struct Instruction) instructions;
    Register result;
} Block;

/* What a repeat carries. Between rounds, and after the last, it is in `staged`. */
typedef struct Carried {
    Register first, current, next, staged;
} Carried;

typedef struct Instruction {
    int code; /* of the operation */
    Loc loc;
    Register result, operands[3];
    int operand_count;
    /* The value of an index, the limit of a check, or the conditions or extents of a region. */
    VEC(Formula) formulas;
    VEC(Variable *) variables;
    Block blocks[2];
    VEC(Carried) carried;
    bool by_lane; /* a lookup whose index differs along the row */
    ReduceKind reduction;
    const char *message;
    int table;         /* that a load reads, */
    Bound offset;      /* and where */
    VEC(Bound) bounds; /* its axes that are not plainly in range */
} Instruction;

typedef struct Constant {
    Register target;
    Scalar value;
} Constant;

/* One of the loops over the result. The row's has no variable, and advances by ROW_LANES. */
typedef struct Sweep {
    Variable *variable;
    int64_t extent, stride;
} Sweep;

typedef struct Program {
    Context *ctx;
    Loc loc;
    VEC(Blob *) tables;
    VEC(Constant) constants;
    VEC(int64_t) slots; /* as they start */
    int register_count, position_slot;
    Variable root;     /* owns the steps that depend on no index */
    VEC(Sweep) sweeps; /* outermost first */
    int64_t row_stride;
    Block body;
    bool uses_index; /* of the result; if not, all elements are the same */
    bool has_check, is_steps;
    int64_t cost; /* a rough time for one element, by which to choose the row */
    /* Unless it is NULL, repeats count their instructions off it. Below 0 the run fails, with no
     * diagnostic. */
    double *steps_left;
} Program;

/* `row` is an axis of the result, or -1 if it has none. Returns NULL after a diagnostic. */
Program *program_compile(Arena *arena, const Op *generate, int row);

/* The same for the steps of an update, whose start program_compile takes for a generate. The sweeps
 * are then over the tasks, and there is no row. */
Program *program_compile_steps(Arena *arena, const Op *update);

/* Writes the whole result in row-major order, or just one element if the program uses no index.
 * Steps revise what `result` holds. Returns false after a diagnostic. */
bool program_run(const Program *program, void *result);

#endif
