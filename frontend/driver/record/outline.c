/* Reduces the atlas to what tells a worse engine from an equal one, whatever the nodes are called.
 */
#include "frontend/driver/record/outline.h"

#include "dialects/graph/graph.h"
#include "dialects/loop/gpu.h"
#include "dialects/loop/loop.h"
#include "frontend/driver/memory.h"
#include "frontend/driver/profiles/ranges.h"
#include "lowering/kernel.h"
#include "lowering/target.h"

#include <ctype.h>

/* Beyond this, what a step reads through a long chain of Concat is left out. */
enum { MOST_READS = 64 };

static const int64_t probed_sizes[OUTLINE_SIZES] = {1, 32, 1024};

/* These count as composite even if the model has them as one node. */
static const int composites[] = {GRAPH_ATTENTION,        GRAPH_GELU,   GRAPH_LAYERNORMALIZATION,
                                 GRAPH_RMSNORMALIZATION, GRAPH_ROTARY, GRAPH_ROTARYEMBEDDING};

static void add_once(Arena *arena, Numbers *list, int number)
{
    for (int i = 0; i < list->count; i++)
        if (list->at[i] == number)
            return;
    if (list->count < MOST_READS)
        VEC_PUSH(arena, list, number);
}

static OutlineStep plain_step(const Atlas *atlas, const char *kind, const char *type, Loc loc)
{
    OutlineStep step = {kind, type, ARENA_NEW(atlas->arena, const char *, loc_part_count(loc)),
                        .node_count = loc_part_count(loc)};
    for (int i = 0; i < step.node_count; i++)
        step.nodes[i] = place_name(atlas->ctx, loc_part(loc, i));
    return step;
}

/* Makes a step of each node in that role. The others pass on what they read. Gives each node's
 * step, or -1. */
static int *list_steps(const Atlas *atlas, View view, const char *role, OutlineSteps *steps)
{
    const Drawing *drawing = &atlas->views[view];
    int count = drawing->nodes.count, edge = 0;
    int *step_of = ARENA_NEW(atlas->arena, int, count);
    Numbers *reads = ARENA_NEW(atlas->arena, Numbers, count);
    steps->at = ARENA_NEW(atlas->arena, OutlineStep, count);
    for (int n = 0; n < count; n++) {
        for (; edge < drawing->edges.count && drawing->edges.at[edge].to == n; edge++) {
            int from = drawing->edges.at[edge].from;
            if (step_of[from] >= 0)
                add_once(atlas->arena, &reads[n], step_of[from]);
            for (int i = 0; step_of[from] < 0 && i < reads[from].count; i++)
                add_once(atlas->arena, &reads[n], reads[from].at[i]);
        }
        const AtlasNode *node = drawing->nodes.at[n];
        step_of[n] = strcmp(node->role, role) != 0 || node->only_moves ? -1 : steps->count++;
        if (step_of[n] < 0)
            continue;
        steps->at[step_of[n]] = plain_step(atlas, node->title, node->type, node->loc);
        steps->at[step_of[n]].reads = (OutlineNumbers){reads[n].at, reads[n].count};
    }
    return step_of;
}

/* Operators */

static void weigh_operator(const Outliner *o, const Op *op, OutlineStep *step)
{
    int computing = 0;
    bool is_new = true;
    for (int i = 0; i < step->node_count; i++) {
        const OpDef *source = map_get(&o->sources, step->nodes[i]);
        computing += source != NULL;
        step->products += source && source->traits & TRAIT_ANCHOR;
        is_new &= source != op->def;
    }
    step->is_ordered = !op_has_trait(op, TRAIT_COMMUTATIVE);
    step->is_composite = computing > 1 && is_new;
    for (int i = 0; i < COUNT_OF(composites); i++)
        step->is_composite |= op_is(op, composites[i]);
}

static void outline_operators(Outliner *o)
{
    OutlineSteps *steps = &o->outline.parts[OUTLINE_OPERATORS];
    const Drawing *drawing = &o->atlas->views[VIEW_OPERATORS];
    o->step_of = list_steps(o->atlas, VIEW_OPERATORS, "operator", steps);
    for (int n = 0; n < drawing->nodes.count; n++)
        if (o->step_of[n] >= 0)
            weigh_operator(o, drawing->nodes.at[n]->op, &steps->at[o->step_of[n]]);
}

/* Kernels */

static Elem narrower(Elem a, Elem b)
{
    return elem_bits(b) < elem_bits(a) ? b : a;
}

/* The narrowest type in which an anchor's operand is rounded, or stored as a constant. */
static Elem operand_elem(const Region *region)
{
    const Value *value = region_result(region);
    Elem elem = value_elem(value);
    for (; op_is(value->op, ARITH_CAST); value = op_operand(value->op, 0))
        elem = narrower(elem, value_elem(op_operand(value->op, 0)));
    FOR_OPS(op, region)
        if (op_is(op, TILE_LOAD) && value_constant(op_operand(op, 0)) &&
            value_elem(op_result(op)) != ELEM_BOOL)
            elem = narrower(elem, value_elem(op_result(op)));
    return elem;
}

static const char *describe_precision(Arena *arena, const Op *kernel)
{
    Elem result = value_elem(op_result(kernel));
    if (!op_has_trait(kernel, TRAIT_ANCHOR))
        return elem_is_float(result) ? elem_name(result) : "";
    const Attr *schedule = op_attr(kernel, "schedule");
    const Attr *cores = schedule ? attr_get(schedule, "tensor_cores") : NULL;
    Text text = {0};
    for (int r = 0; !anchor_region_takes_sum(kernel, r); r++) {
        Elem elem = operand_elem(&kernel->regions[r]);
        bool is_tf32 = elem == ELEM_F32 && cores && cores->number.i;
        text_printf(&text, "%s%s", r ? " x " : "", is_tf32 ? "tf32" : elem_name(elem));
    }
    return text_finish(&text, arena);
}

/* Names the operators that compute, if there are any. */
static const char *describe_operators(const Outliner *o, Numbers operators)
{
    bool computes = false;
    for (int i = 0; i < operators.count; i++)
        computes |= o->step_of[operators.at[i]] >= 0;
    Text text = {0};
    for (int i = 0; i < operators.count; i++)
        if (!computes || o->step_of[operators.at[i]] >= 0)
            text_printf(&text, "%s%s", text.length ? " + " : "",
                        o->atlas->views[VIEW_OPERATORS].nodes.at[operators.at[i]]->title);
    return text_finish(&text, o->atlas->arena);
}

static void outline_kernels(Outliner *o, bool has_gpu)
{
    Arena *arena = o->atlas->arena;
    OutlineSteps *steps = &o->outline.parts[OUTLINE_KERNELS];
    const OutlineSteps *operators = &o->outline.parts[OUTLINE_OPERATORS];
    const Drawing *drawing = &o->atlas->views[VIEW_KERNELS];
    const int *step_of = list_steps(o->atlas, VIEW_KERNELS, "kernel", steps);
    Numbers *holders = ARENA_NEW(arena, Numbers, operators->count);
    for (int n = 0; n < drawing->nodes.count; n++) {
        const AtlasNode *node = drawing->nodes.at[n];
        if (step_of[n] < 0)
            continue;
        OutlineStep *step = &steps->at[step_of[n]];
        bool copies = op_is(node->op, TILE_GENERATE) && region_only_moves(&node->op->regions[0]) &&
                      op_count_nested(node->op, TILE_LOAD);
        step->kind = copies ? OUTLINE_COPY : node->op->def->name;
        step->operators = describe_operators(o, node->operators);
        step->schedule = node->schedule;
        step->precision = describe_precision(arena, node->op);
        step->is_anchor = op_has_trait(node->op, TRAIT_ANCHOR);
        step->is_fallback = has_gpu && !node->on_gpu;
        for (int i = 0; i < node->operators.count; i++)
            if (o->step_of[node->operators.at[i]] >= 0)
                add_once(arena, &holders[o->step_of[node->operators.at[i]]],
                         step_of[node->chained_to < 0 ? n : node->chained_to]);
    }
    for (int i = 0; i < operators->count; i++)
        operators->at[i].kernels = (OutlineNumbers){holders[i].at, holders[i].count};
}

/* Launches and memory */

static Dim probed_size(const void *size, Dim symbol)
{
    int64_t wanted = *(const int64_t *)size;
    return dim_const(symbol->ctx, wanted < symbol->high ? wanted : symbol->high);
}

static int64_t bytes_at(Dim bytes, int64_t size)
{
    bytes = dim_evaluate(bytes, probed_size, &size);
    return !dim_is_const(bytes) ? INT64_MAX : bytes->number < 0 ? 0 : bytes->number;
}

static void outline_program(Outliner *o, const Module *module)
{
    Arena *arena = o->atlas->arena;
    VEC(OutlineStep) transfers = {0};
    FOR_NESTED_OPS(op, module->op) {
        o->outline.launches += op_is(op, LOOP_LAUNCH);
        if (!op_is(op, GPU_COPY))
            continue;
        const Value *to = op_operand(op, 1);
        const char *type = arena_printf(arena, "%s[%s]", elem_name(value_elem(to)),
                                        dim_string(op_dim(op, "count")));
        VEC_PUSH(arena, &transfers,
                 plain_step(o->atlas,
                            to->type->memory == MEMORY_DEVICE ? "to the GPU" : "from the GPU", type,
                            op->loc));
    }
    o->outline.parts[OUTLINE_TRANSFERS] = (OutlineSteps){transfers.at, transfers.count};
}

void outliner_measure(Outliner *outliner, const Variants *variants)
{
    for (int v = 0; v < variants->list.count; v++) {
        const Variant *variant = &variants->list.at[v];
        MemoryUse use = memory_use(variant->module);
        use.arena = dim_at_corner(use.arena, variant->ranges, CORNER_GREATEST);
        use.tensors = dim_at_corner(use.tensors, variant->ranges, CORNER_GREATEST);
        for (int i = 0; i < OUTLINE_SIZES; i++) {
            int64_t size = probed_sizes[i];
            OutlineMemory own = {
                size, variants->weight_bytes ? variants->weight_bytes : bytes_at(use.weights, size),
                bytes_at(use.arena, size), bytes_at(use.tensors, size)};
            if (memory_total(own) >= memory_total(outliner->outline.memory[i]))
                outliner->outline.memory[i] = own;
        }
    }
}

_Static_assert((int)LEVEL_GRAPH == OUTLINE_OPERATORS && (int)LEVEL_LOOP == OUTLINE_TRANSFERS,
               "each level gives one part");

Outliner outliner_start(const Atlas *atlas, const Module *module)
{
    Outliner o = {
        {.first_part = (OutlinePart)module_level(module)}, {.arena = atlas->arena}, NULL, atlas};
    for (int n = 0; n < atlas->views[VIEW_MODEL].nodes.count; n++) {
        const AtlasNode *node = atlas->views[VIEW_MODEL].nodes.at[n];
        for (int i = 0; node->op && !node->only_moves && i < loc_part_count(node->loc); i++)
            map_put(&o.sources, place_name(atlas->ctx, loc_part(node->loc, i)), node->op->def);
    }
    return o;
}

void outliner_level(Outliner *outliner, const Module *module)
{
    const Target *target = module_target(module);
    outliner->outline.target = target->name;
    switch (module_level(module)) {
    case LEVEL_GRAPH: outline_operators(outliner); break;
    case LEVEL_TILE: outline_kernels(outliner, target->arch == ARCH_NVPTX); break;
    case LEVEL_LOOP: outline_program(outliner, module); break;
    }
}

void outliner_write(Outliner *outliner, const char *text, const char *path, FILE *out)
{
    const char *place = arena_printf(outliner->atlas->arena, "%s:", path);
    Text pathless = {0};
    for (const char *found; (found = strstr(text, place)); text = found + strlen(place)) {
        bool is_place = isdigit((unsigned char)found[strlen(place)]);
        text_printf(&pathless, "%.*s%s", (int)(found - text), text, is_place ? "line " : place);
    }
    text_add(&pathless, text);
    outliner->outline.text = text_finish(&pathless, outliner->atlas->arena);
    outline_write(out, &outliner->outline);
}
