/* A part is a set of the function's operations: what they read from outside becomes an input, and
 * what is read outside an output. It starts as the culprit's own operations and takes in their
 * neighbours until it is wrong with the culprit and right without. Then it sheds what it can.
 *
 * Random inputs are tried first, since the file then stands alone. Otherwise the part is given the
 * values that it had in the model. */
#include "frontend/driver/verify/reduce.h"

#include "dialects/graph/graph.h"
#include "ir/muffle.h"
#include "ir/verifier.h"

enum { MOST_GROWTHS = 3, MOST_TRIALS = 60, FEW_OPERATIONS = 10 };

typedef VEC(Op *) Part; /* in the function's order */

typedef struct Reducer {
    Suspect suspect;
    PassOptions mended;
    const Culprit *culprit;
    const Case *wrong;
    Arena *arena;
    Region *body;
    int trials;
} Reducer;

static bool is_known_beforehand(const Op *op)
{
    return op_is(op, BUILTIN_CONSTANT) || op_is(op, GRAPH_DIMS);
}

static Map set_of(const Reducer *r, Part part)
{
    Map set = {.arena = r->arena};
    for (int i = 0; i < part.count; i++)
        map_put(&set, part.at[i], part.at[i]);
    return set;
}

/* Those that `op` or anything inside it takes from the function's body. */
static ValueList values_read(const Reducer *r, const Op *op)
{
    ValueList values = {0};
    for (const Op *inner = op; inner; inner = op_walk(inner, op))
        for (int i = 0; i < inner->operand_count; i++)
            if (op_operand(inner, i) && value_region(op_operand(inner, i)) == r->body)
                VEC_PUSH(r->arena, &values, op_operand(inner, i));
    return values;
}

/* With the constants that they read, and if asked for with all that they read or are read by. */
static Part extend(const Reducer *r, Part part, bool by_neighbours)
{
    Map set = set_of(r, part);
    for (int i = 0; i < part.count; i++) {
        if (is_known_beforehand(part.at[i]))
            continue;
        ValueList values = values_read(r, part.at[i]);
        for (int v = 0; v < values.count; v++)
            if (values.at[v]->op && (by_neighbours || is_known_beforehand(values.at[v]->op)))
                map_put(&set, values.at[v]->op, r);
        for (int n = 0; by_neighbours && n < part.at[i]->result_count; n++)
            FOR_USES(use, &part.at[i]->results[n])
                map_put(&set, op_ancestor_in(use->user, r->body), r);
    }
    Part whole = {0};
    FOR_OPS(op, r->body)
        if (op->next && map_get(&set, op))
            VEC_PUSH(r->arena, &whole, op);
    return by_neighbours ? extend(r, whole, false) : whole;
}

static void find_border(const Reducer *r, Part part, ValueList *inputs, ValueList *outputs)
{
    Map set = set_of(r, part);
    for (int i = 0; i < part.count; i++) {
        Op *op = part.at[i];
        ValueList values = values_read(r, op);
        for (int v = 0; v < values.count; v++) {
            if (!(values.at[v]->op && map_get(&set, values.at[v]->op)) &&
                !map_get(&set, values.at[v]))
                VEC_PUSH(r->arena, inputs, values.at[v]);
            map_put(&set, values.at[v], r);
        }
        for (int n = 0; !is_known_beforehand(op) && n < op->result_count; n++) {
            const Use *use = op->results[n].uses;
            while (use && map_get(&set, op_ancestor_in(use->user, r->body)))
                use = use->next;
            if (use)
                VEC_PUSH(r->arena, outputs, &op->results[n]);
        }
    }
}

static void fix_sizes(const Reducer *r, Map *mapping)
{
    for (int i = 0; i < r->body->arg_count; i++) {
        Shape shape = value_shape(&r->body->args[i]);
        for (int d = 0; d < shape.rank; d++)
            if (shape.at[d]->kind == DIM_SIZE)
                map_put(mapping, shape.at[d],
                        dim_const(shape.at[d]->ctx, r->wrong->inputs.at[i].shape[d]));
    }
}

static const Attr *numbered_names(const Reducer *r, const char *stem, int count)
{
    Context *ctx = r->body->owner->ctx;
    const Attr **names = ARENA_NEW(r->arena, const Attr *, count);
    for (int i = 0; i < count; i++)
        names[i] = attr_string(ctx, arena_printf(r->arena, "%s%d", stem, i));
    return attr_list(ctx, count, names);
}

/* NULL if the part makes no module. */
static Module *cut_out(const Reducer *r, Part part, bool with_fixed_sizes, ValueList *inputs)
{
    ValueList outputs = {0};
    find_border(r, part, inputs, &outputs);
    const Module *whole = r->culprit->before;
    Module *module = module_create(whole->ctx, whole->op->loc);
    module->op->attrs = attr_with(whole->ctx, whole->op->attrs, "onnx.files", NULL);
    Builder b = module_add_func(module, whole->op->loc, "main", inputs->count);
    Op *func = b.region->owner;
    op_set_attr(func, "inputs", numbered_names(r, "x", inputs->count));
    op_set_attr(func, "outputs", numbered_names(r, "y", outputs.count));
    Map mapping = {.arena = r->arena};
    if (with_fixed_sizes)
        fix_sizes(r, &mapping);
    bool fine = outputs.count;
    for (int i = 0; i < inputs->count; i++) {
        const Value *source = inputs->at[i];
        fine &= source->type->kind == TYPE_TENSOR;
        b.region->args[i].type =
            type_tensor(b.ctx, value_elem(source), shape_substitute(value_shape(source), &mapping));
        b.region->args[i].name = func_input_name(func, i);
        map_put(&mapping, source, &b.region->args[i]);
    }
    for (int i = 0; fine && i < part.count; i++)
        op_clone(&b, part.at[i], &mapping);
    FOR_NESTED_OPS(op, func) {
        op_set_attr(op, "onnx.metadata", NULL); /* an exporter's stack traces would bury it */
        op_set_attr(op, "onnx.doc", NULL);
    }
    for (int i = 0; fine && i < outputs.count; i++)
        outputs.at[i] = value_mapped(&mapping, outputs.at[i]);
    if (fine)
        build_op(&b, BUILTIN_RETURN, NULL, (Values){outputs.count, outputs.at}, NO_ATTRS);
    if (fine && verify_module(module))
        return module;
    module_destroy(module);
    return NULL;
}

/* The module compiled without the culprit. The caller destroys `*copy`. */
static Suspect mended_suspect(const Reducer *r, const Module *module, Module **copy)
{
    Suspect suspect = r->suspect;
    suspect.module = *copy =
        copy_with_edits(module, r->culprit->edit ? 0 : INT32_MAX, &(Map){.arena = r->arena});
    suspect.pass = r->mended;
    return suspect;
}

static bool shows_on_random_inputs(Reducer *r, const Module *module)
{
    r->trials++;
    r->suspect.module = module;
    Findings findings;
    Module *copy;
    Suspect mended = mended_suspect(r, module, &copy);
    bool shows = examine(&r->suspect, r->arena, &findings) == VERDICT_WRONG &&
                 is_right_on(&mended, &findings.wrong);
    case_release(&findings.wrong);
    module_destroy(copy);
    return shows;
}

static bool try_part(Reducer *r, Part part, bool with_fixed_sizes, Module **best)
{
    Module *module = cut_out(r, part, with_fixed_sizes, &(ValueList){0});
    bool shows = module && shows_on_random_inputs(r, module);
    module_destroy(shows ? *best : module);
    *best = shows ? module : *best;
    return shows;
}

/* A small constant says more than an input would, so it stays while the part is small. */
static Part without(const Reducer *r, Part part, int first, int count)
{
    Map read = {.arena = r->arena};
    bool *kept = ARENA_NEW(r->arena, bool, part.count);
    for (int i = part.count - 1; i >= 0; i--) {
        Op *op = part.at[i];
        const Attr *tensor = op->result_count ? value_constant(op_result(op)) : NULL;
        bool stays =
            i < first || i >= first + count ||
            (tensor && tensor->blob->size <= SMALL_TENSOR_BYTES && part.count <= FEW_OPERATIONS);
        if (!stays || (is_known_beforehand(op) && !map_get(&read, op)))
            continue;
        ValueList values = values_read(r, op);
        for (int v = 0; v < values.count; v++)
            if (values.at[v]->op)
                map_put(&read, values.at[v]->op, op);
        kept[i] = true;
    }
    Part rest = {0};
    for (int i = 0; i < part.count; i++)
        if (kept[i])
            VEC_PUSH(r->arena, &rest, part.at[i]);
    return rest;
}

static void shed(Reducer *r, Part part, bool with_fixed_sizes, Module **best)
{
    for (int count = (part.count + 1) / 2; count; count /= 2) {
        for (int first = 0; first < part.count && r->trials < MOST_TRIALS;) {
            Part rest = without(r, part, first, count);
            if (rest.count < part.count && try_part(r, rest, with_fixed_sizes, best))
                part = rest;
            else
                first += count;
        }
    }
}

/* The values that the part's inputs have in the wrong case. */
static bool probe(const Reducer *r, ValueList values, Arrays *inputs)
{
    Map mapping = {.arena = r->arena};
    Suspect whole = r->suspect;
    Module *copy = copy_with_edits(r->culprit->before, 0, &mapping);
    whole.module = copy;
    whole.pass = reference_options(whole.pass);
    for (int i = 0; i < values.count; i++)
        values.at[i] = value_mapped(&mapping, values.at[i]);
    Arrays outputs = {0};
    bool fine = !values.count ||
                run_once(&whole, (Values){values.count, values.at}, r->wrong->inputs, &outputs);
    *inputs = arrays_create(values.count);
    for (int i = 0; fine && i < values.count; i++)
        fine = array_copy(&outputs.at[outputs.count - values.count + i], &inputs->at[i]);
    arrays_release(&outputs);
    module_destroy(copy);
    return fine;
}

static bool try_with_sample(Reducer *r, Part part, bool with_fixed_sizes, Reproducer *found)
{
    ValueList inputs = {0};
    Module *module = cut_out(r, part, with_fixed_sizes, &inputs), *copy;
    if (!module)
        return false;
    Case sample = {.tolerance = r->wrong->tolerance};
    Suspect mended = mended_suspect(r, module, &copy);
    r->suspect.module = module;
    bool shows = probe(r, inputs, &sample.inputs) &&
                 run_once(&mended, NO_VALUES, sample.inputs, &sample.wanted) &&
                 !is_right_on(&r->suspect, &sample);
    module_destroy(copy);
    if (shows) {
        *found = (Reproducer){module, sample};
        return true;
    }
    case_release(&sample);
    module_destroy(module);
    return false;
}

static bool try_all_ways(Reducer *r, Part part, bool is_symbolic, Reproducer *found)
{
    for (int fixed = 1; fixed >= !is_symbolic; fixed--) {
        /* Tiles trust their guards, which a part lacks. */
        if ((fixed || module_level(r->culprit->before) == LEVEL_GRAPH) &&
            try_part(r, part, fixed, &found->module)) {
            shed(r, part, fixed, &found->module);
            return true;
        }
    }
    return try_with_sample(r, part, true, found) ||
           (is_symbolic && try_with_sample(r, part, false, found));
}

Reproducer reduce(const Suspect *suspect, PassOptions mended, const Culprit *culprit,
                  const Case *wrong)
{
    Arena arena = {0};
    Reducer r = {*suspect, mended, culprit,
                 wrong,    &arena, .body = &module_body(culprit->before)->first->regions[0]};
    r.suspect.folder = NULL;
    r.suspect.original = NULL;
    Muffle muffle;
    muffle_begin(&muffle, culprit->before->ctx, &arena);
    Map sizes = {.arena = &arena};
    fix_sizes(&r, &sizes);

    Reproducer found = {0};
    Part part = extend(&r, (Part){culprit->ops.at, .count = culprit->ops.count}, false),
         whole = {0};
    for (int growths = 0;
         part.count && growths <= MOST_GROWTHS && !try_all_ways(&r, part, sizes.count, &found);
         growths++)
        part = extend(&r, part, true);
    FOR_OPS(op, r.body)
        if (op->next)
            VEC_PUSH(&arena, &whole, op);
    if (!found.module)
        try_all_ways(&r, whole, sizes.count, &found);
    muffle_end(&muffle, culprit->before->ctx);
    arena_release(&arena);
    return found;
}
