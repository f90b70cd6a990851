/* Whether a state appends is settled here, once, on a typed copy of the graph as it was given. */
#include "frontend/driver/states.h"

#include "common/nearest.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/sequences/passes.h"
#include "frontend/driver/trial.h"
#include "ir/defined_sizes.h"
#include "ir/pass_manager.h"
#include "ir/state.h"

static int count_of(const char *text, const char *end, char wanted)
{
    int count = 0;
    for (; text < end; text++)
        count += *text == wanted;
    return count;
}

bool check_state_flag(const CompileOptions *options, ErrorText *error)
{
    for (int i = 0; i < options->states.count; i++) {
        const char *pattern = options->states.at[i], *equals = strchrnul(pattern, '=');
        const char *end = strchr(equals, '\0');
        if (equals == pattern || end - equals < 2 || count_of(pattern, end, '=') != 1 ||
            count_of(pattern, equals, '*') != count_of(equals, end, '*'))
            return error_text_set(
                error,
                "-state: found '%s', but expected OUTPUT=INPUT, with as many * on "
                "each side",
                pattern);
    }
    return !options->states.count ||
           (options->product != PRODUCT_ONNX && options->product != PRODUCT_OBJECT) ||
           error_text_set(error, "-state: only an engine's sessions keep state");
}

/* Matches `name` with the pattern up to its `=`, and gives `input` with the stars filled in, or
 * NULL. Each star takes as little as it can. */
static const char *partner(Arena *arena, const char *pattern, const char *name, const char *input)
{
    for (; *pattern != '=' && *pattern != '*'; pattern++, name++)
        if (*pattern != *name)
            return NULL;
    if (*pattern == '=')
        return *name ? NULL : input;
    const char *star = strchr(input, '*');
    for (int taken = 0; !taken || name[taken - 1]; taken++) {
        const char *rest = partner(arena, pattern + 1, name + taken, star + 1);
        if (rest)
            return arena_printf(arena, "%.*s%.*s%s", (int)(star - input), input, taken, name, rest);
    }
    return NULL;
}

/* Whether `x` is `past`, or starts with it along the axis. */
static bool starts_with(Arena *arena, const Value *x, const Value *past, int axis)
{
    while (op_is(x->op, GRAPH_IDENTITY) ||
           (op_is(x->op, GRAPH_CONCAT) && op_int(x->op, "axis") == axis) ||
           (op_is(x->op, GRAPH_CAST) && op_operand(x->op, 0)->type == x->type))
        x = op_operand(x->op, 0);
    if (!x->op || !can_expand(x->op) || op_has_trait(x->op, TRAIT_POINTWISE | TRAIT_MOVEMENT))
        return x == past;
    Region definition = {0};
    bool starts =
        expand(arena, x->op, &definition) &&
        starts_with(arena, op_operand(definition.last, (int)(x - x->op->results)), past, axis);
    region_clear(&definition);
    return starts;
}

typedef struct Pairing {
    Arena *arena;
    const Op *func; /* of the typed copy */
    Map late_sizes, taken;
    VEC(const Attr *) entries;
    bool has_warned;
} Pairing;

static bool classify(Pairing *p, State *state)
{
    const Op *func = p->func;
    Context *ctx = func->ctx;
    const Value *past = &func->regions[0].args[state->input];
    const Value *next = op_operand(func->regions[0].last, state->output);
    const char *input = func_input_name(func, state->input);
    const char *output = func_output_name(func, state->output);
    if (past->type->kind != TYPE_TENSOR || next->type->kind != TYPE_TENSOR)
        return diag_error(&ctx->diag, func->loc, "-state: the type of '%s' is not known",
                          past->type->kind != TYPE_TENSOR ? input : output);
    bool fits = value_elem(past) == value_elem(next) && value_rank(past) == value_rank(next);
    bool is_late = false, was_fixed = false;
    for (int d = value_rank(past) - 1; fits && d >= 0; d--) {
        Dim before = value_shape(past).at[d], after = value_shape(next).at[d];
        is_late |= dim_uses_any(after, &p->late_sizes);
        was_fixed = dim_is_const(before) &&
                    (dim_provably_less(before, after) || dim_provably_less(after, before));
        fits = !was_fixed;
        state->axis = dim_provably_equal(before, after) ? state->axis : d;
    }
    if (!fits)
        return diag_error(&ctx->diag, func->loc,
                          "-state: the output '%s' is %s, so it cannot become the input '%s', "
                          "which is %s%s",
                          output, type_string(ctx, next->type), input, type_string(ctx, past->type),
                          was_fixed ? "; a size that changes must be dynamic" : "");
    if (state->axis >= 0 && dim_is_const(value_shape(past).at[state->axis]))
        state->axis = -1;
    state->appends = state->axis >= 0 && !is_late && starts_with(p->arena, next, past, state->axis);
    if (state->axis >= 0 && !state->appends && !p->has_warned) {
        p->has_warned = true;
        diag_warning(&ctx->diag, next->op ? next->op->loc : func->loc,
                     "-state: '%s' is not '%s' followed by more of a known length, so each run "
                     "writes all of it, and it cannot be truncated",
                     output, input);
    }
    return true;
}

static bool add_pair(Pairing *p, int output, const char *input)
{
    const Op *func = p->func;
    const char *name = func_output_name(func, output);
    NearestName nearest = {.typed = input};
    State state = {0, output, .axis = -1};
    for (; state.input < func_input_count(func); state.input++) {
        if (!strcmp(func_input_name(func, state.input), input))
            break;
        nearest_name_offer(&nearest, func_input_name(func, state.input));
    }
    if (state.input == func_input_count(func)) {
        ErrorText error;
        error_text_set(&error, "-state: there is no input '%s' for the output '%s'", input, name);
        nearest_name_suggest(&nearest, "", &error);
        return diag_error(&func->ctx->diag, func->loc, "%s", error.text);
    }
    const void *ends[] = {&func->regions[0].args[state.input],
                          &func->regions[0].last->operands[output]};
    for (int i = 0; i < COUNT_OF(ends); i++) {
        if (map_get(&p->taken, ends[i]))
            return diag_error(&func->ctx->diag, func->loc, "-state: '%s' is in two pairs",
                              i ? name : input);
        map_put(&p->taken, ends[i], func);
    }
    if (!classify(p, &state))
        return false;
    VEC_PUSH(p->arena, &p->entries, state_attr(func, state));
    return true;
}

static bool add_pairs(Pairing *p, const char *pattern)
{
    const Op *func = p->func;
    int before = p->entries.count, outputs = func->regions[0].last->operand_count;
    const char *equals = strchr(pattern, '=');
    for (int i = 0; i < outputs; i++) {
        const char *input = partner(p->arena, pattern, func_output_name(func, i), equals + 1);
        if (input && !add_pair(p, i, input))
            return false;
    }
    return p->entries.count > before ||
           diag_error(&func->ctx->diag, func->loc,
                      "-state: no output matches '%.*s'; the last is '%s'", (int)(equals - pattern),
                      pattern, outputs ? func_output_name(func, outputs - 1) : "");
}

static bool infer_types(Module *module, PassOptions options)
{
    options.admit = NULL;
    options.gate = NULL;
    PassManager manager = {.options = options};
    Diag outer;
    report_only_errors(module->ctx, &outer);
    bool fine = pass_manager_run(&manager, &pass_lower_scans, module) &&
                pass_manager_run(&manager, &pass_lower_sequences, module) &&
                pass_manager_run(&manager, &pass_infer_shapes, module);
    module->ctx->diag = outer;
    return fine;
}

bool declare_states(Module *module, const CompileOptions *options)
{
    Op *func = module_body(module)->first;
    if (!options->states.count)
        return true;
    if (module_level(module) != LEVEL_GRAPH || !func || func->next)
        return diag_error(&module->ctx->diag, module->op->loc,
                          "-state applies to one function at the graph level");
    Arena arena = {0};
    Module *copy = module_copy(module, &(Map){.arena = &arena});
    Pairing p = {&arena, .late_sizes = {.arena = &arena}, .taken = {.arena = &arena}};
    bool fine = infer_types(copy, options->pass);
    p.func = module_body(copy)->first;
    collect_defined_sizes(module_body(copy), &p.late_sizes);
    for (int i = 0; fine && i < options->states.count; i++)
        fine = add_pairs(&p, options->states.at[i]);
    if (fine)
        op_set_attr(func, "states", attr_list(module->ctx, p.entries.count, p.entries.at));
    module_destroy(copy);
    arena_release(&arena);
    return fine;
}
