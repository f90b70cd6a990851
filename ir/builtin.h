/* Modules, and the few operations that every level has. */
#ifndef GOPT_IR_BUILTIN_H
#define GOPT_IR_BUILTIN_H

#include "ir/builder.h"

enum {
    /* Holds functions, and has no terminator. `level` is "graph", "tile" or "loop"; `target` and
     * `host` are spelled as for the flags of those names. */
    BUILTIN_MODULE = 1,
    /* A model. `inputs` and `outputs` are lists of their names. Up to the tile level the arguments
     * are the inputs and `return` gives the outputs; at the loop level both are buffer arguments,
     * inputs first, and `outputs` is required. `index_limits` has for each input the size of the
     * smallest table that it indexes, or 0. */
    BUILTIN_FUNC,
    /* In a body, its attributes are for the operation around that. */
    BUILTIN_RETURN,
    BUILTIN_YIELD,
    /* A tensor, or at the loop level a read-only buffer. `value` is always in row-major order,
     * whatever layout the result has. */
    BUILTIN_CONSTANT,
    /* Refuses to run, with `message`, unless `left` stands in `relation` ("==" or "<=") to `right`.
     * A guard holds throughout its function, wherever its sizes are defined. */
    BUILTIN_GUARD,
    /* A function inside a branch or a loop. Its inputs may have any sizes that are in scope. */
    BUILTIN_BODY,
};

extern const Dialect builtin_dialect;

typedef struct Module {
    Context *ctx;
    Arena arena; /* owns the operations */
    Op *op;
    Region holder; /* private: the region that `op` lies in */
} Module;

Module *module_create(Context *ctx, Loc loc);
void module_destroy(Module *module);
Region *module_body(const Module *module);
Level module_level(const Module *module);
void module_set_level(Module *module, Level level);
const char *level_name(Level level);

/* Appends a function with arguments of unknown type, and returns a builder for its body. */
Builder module_add_func(Module *module, Loc loc, const char *name, int arg_count);
/* Whether it is a func or a body. */
bool is_function(const Op *op);
/* Directly, or at the graph level also in the region of an operator. */
bool lies_in_function(const Op *op);
/* The level of the module around it. */
Level op_level(const Op *op);
int func_input_count(const Op *func);
/* From the attribute; without one, the argument's name, or `input_K` or `output_K`. */
const char *func_input_name(const Op *func, int number);
const char *func_output_name(const Op *func, int number);

Value *build_constant(Builder *b, const Attr *tensor);
/* The tensor, if a constant gives `value`; otherwise NULL. */
const Attr *value_constant(const Value *value);

/* Whether its relation is "==", and not "<=". */
bool guard_is_equality(const Op *guard);

#endif
