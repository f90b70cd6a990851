/* Locations are all that ties the levels together: each names the nodes that went into an
 * operation. A kernel's launches are found by the very address of its location. */
#include "frontend/driver/page/atlas.h"

#include "common/order.h"
#include "dialects/graph/graph.h"
#include "dialects/loop/flow.h"
#include "dialects/loop/loop.h"
#include "ir/text/printer.h"
#include "lowering/cpu/lines.h"
#include "lowering/schedule.h"

#include <stdlib.h>

typedef struct Survey {
    Atlas *atlas;
    Drawing *drawing;
    Map nodes; /* by operation, and by argument of a function */
    Map last_reader;
} Survey;

const char *place_name(Context *ctx, Loc place)
{
    Text text = {0};
    if (place->kind == LOC_NODE)
        text_add_printable(&text, place->name);
    else
        text_printf(&text, "line %d", place->line);
    const char *name = intern(ctx, text_string(&text));
    text_release(&text);
    return name;
}

bool is_operator(const OpDef *def)
{
    return *def->dialect && def->code != GRAPH_DIMS;
}

static int add_listing(Atlas *atlas, Text *text)
{
    VEC_PUSH(atlas->arena, &atlas->listings, text_finish(text, atlas->arena));
    return atlas->listings.count - 1;
}

static AtlasNode *add_node(Survey *s, const void *key, const char *role, const char *title,
                           const Value *value)
{
    Atlas *atlas = s->atlas;
    bool typed = value && value->type->kind != TYPE_UNKNOWN;
    AtlasNode *node = ARENA_NEW(atlas->arena, AtlasNode, 1);
    *node = (AtlasNode){role,
                        title,
                        typed ? type_string(atlas->ctx, value->type) : "",
                        s->drawing->nodes.count,
                        .ir = -1,
                        .loop_ir = -1,
                        .chained_to = -1};
    VEC_PUSH(atlas->arena, &s->drawing->nodes, node);
    map_put(&s->nodes, key, node);
    return node;
}

static void connect_operands(Survey *s, const Op *op, const AtlasNode *reader);

/* What has no node, such as a view, passes on its own operands. A region's arguments come from the
 * operation around it. */
static void connect(Survey *s, const Value *value, const AtlasNode *reader)
{
    const void *source = value->op ? (const void *)value->op : value;
    for (const Op *owner = value->op ? NULL : value->region->owner;
         owner && !map_get(&s->nodes, source); owner = op_parent(owner))
        source = owner;
    const AtlasNode *node = map_get(&s->nodes, source);
    if (node == reader || map_get(&s->last_reader, source) == reader)
        return;
    map_put(&s->last_reader, source, reader);
    if (node)
        VEC_PUSH(s->atlas->arena, &s->drawing->edges,
                 (AtlasEdge){node->number, .to = reader->number});
    else if (value->op)
        connect_operands(s, value->op, reader);
}

static void connect_operands(Survey *s, const Op *op, const AtlasNode *reader)
{
    for (const Op *inner = op; inner; inner = is_kernel(op) ? op_walk(inner, op) : NULL)
        for (int i = 0; i < inner->operand_count; i++)
            if (op_operand(inner, i) &&
                (inner == op || value_region(op_operand(inner, i)) == op->parent))
                connect(s, op_operand(inner, i), reader);
}

static AtlasNode *add_operation(Survey *s, const Op *op, const char *role, const char *title)
{
    AtlasNode *node = add_node(s, op, role, title, op->result_count ? op_result(op) : NULL);
    node->op = op;
    node->loc = op->loc;
    node->only_moves = op_has_trait(op, TRAIT_MOVEMENT);
    Text text = {0};
    if (s->atlas->with_listings)
        print_op(op, &text);
    node->ir = add_listing(s->atlas, &text);
    connect_operands(s, op, node);
    return node;
}

static void add_operator(Survey *s, Op *op)
{
    if (!is_operator(op->def))
        return;
    Atlas *atlas = s->atlas;
    const Attr *foreign = op_is(op, GRAPH_OPAQUE) ? op_attr(op, "op_type") : NULL;
    const AtlasNode *node =
        add_operation(s, op, "operator", foreign ? foreign->string : op->def->name);
    for (int i = 0; s->drawing == &atlas->views[VIEW_OPERATORS] && i < loc_part_count(op->loc);
         i++) {
        const char *name = place_name(op->ctx, loc_part(op->loc, i));
        Numbers *list = map_get(&atlas->operators, name);
        if (!list) {
            list = ARENA_NEW(atlas->arena, Numbers, 1);
            map_put(&atlas->operators, name, list);
        }
        VEC_PUSH(atlas->arena, list, node->number);
    }
}

Numbers atlas_operators_of(const Atlas *atlas, Loc kernel)
{
    Numbers found = {0};
    Map seen = {.arena = atlas->arena};
    for (int i = 0; i < loc_part_count(kernel); i++) {
        const Numbers *list =
            map_get(&atlas->operators, place_name(atlas->ctx, loc_part(kernel, i)));
        for (int j = 0; list && j < list->count; j++) {
            const AtlasNode *node = atlas->views[VIEW_OPERATORS].nodes.at[list->at[j]];
            if (!map_get(&seen, node))
                VEC_PUSH(atlas->arena, &found, node->number);
            map_put(&seen, node, node);
        }
    }
    if (found.count)
        qsort(found.at, (size_t)found.count, sizeof *found.at, compare_ints);
    return found;
}

static void add_kernel(Survey *s, Op *op)
{
    Atlas *atlas = s->atlas;
    if (is_flow_op(op))
        add_operation(s, op, "operator", op->def->name);
    const ScheduleKind *kind = schedule_kind(op);
    if (!is_kernel(op) || kind == &schedule_view)
        return;
    AtlasNode *node = add_operation(s, op, "kernel", kind ? kind->name : op->def->name);
    node->on_gpu = kind && kind->on_gpu;
    node->operators = atlas_operators_of(atlas, op->loc);
    Text schedule = {0};
    if (kind)
        print_attr(op->ctx, op_attr(op, "schedule"), &schedule);
    node->schedule = text_finish(&schedule, atlas->arena);
    for (const Op *link = chained_before(op); link; link = chained_before(link)) {
        AtlasNode *chained = map_get(&s->nodes, link);
        if (chained)
            chained->chained_to = node->number;
    }
    Loc loc = op->loc ? op->loc : op_parent(op)->loc;
    if (loc) {
        op->loc = arena_copy(&op->ctx->arena, loc, sizeof *loc);
        map_put(&atlas->kernels, op->loc, node);
    }
}

static void survey(Atlas *atlas, View view, const Module *module, void (*add)(Survey *s, Op *op))
{
    Arena scratch = {0};
    Survey s = {atlas, &atlas->views[view], {.arena = &scratch}, {.arena = &scratch}};
    FOR_OPS(func, module_body(module)) {
        const Region *body = &func->regions[0];
        for (int i = 0; i < body->arg_count; i++)
            add_node(&s, &body->args[i], "input", func_input_name(func, i), &body->args[i]);
        FOR_NESTED_OPS(op, func)
            add(&s, op);
        for (int i = 0; i < body->last->operand_count; i++) {
            const Value *output = op_operand(body->last, i);
            connect(&s, output,
                    add_node(&s, body->last, "output", func_output_name(func, i), output));
        }
    }
    arena_release(&scratch);
}

/* Equal kernels share their code, and so their listing, which is mostly far the largest. */
static void list_launches(Atlas *atlas, const Module *module)
{
    Map code = {.arena = atlas->arena}, known = {.arena = atlas->arena};
    FOR_NESTED_OPS(op, module->op) {
        AtlasNode *node =
            op_is(op, LOOP_LAUNCH) && op->loc ? map_get(&atlas->kernels, op->loc) : NULL;
        const Op *kernel = node ? op_operand(op, 0)->op : NULL;
        if (!kernel || !atlas->with_listings)
            continue;
        Text text = {0};
        if (!map_get(&code, kernel)) {
            print_op(kernel, &text);
            map_put(&code, kernel, text_finish(&text, atlas->arena));
        }
        text = (Text){0};
        text_printf(&text, "%s%s", node->loop_ir < 0 ? "" : atlas->listings.at[node->loop_ir],
                    (const char *)map_get(&code, kernel));
        const char *listing = intern(atlas->ctx, text_string(&text));
        const int *number = map_get(&known, listing);
        node->loop_ir = number ? *number : add_listing(atlas, &text);
        map_put(&known, listing, arena_copy(atlas->arena, &node->loop_ir, sizeof node->loop_ir));
        text_release(&text);
    }
}

Atlas atlas_start(const Module *module, bool with_listings, Arena *arena)
{
    Atlas atlas = {module->ctx, arena, with_listings, .operators.arena = arena,
                   .kernels.arena = arena};
    if (module_level(module) == LEVEL_GRAPH)
        survey(&atlas, VIEW_MODEL, module, add_operator);
    return atlas;
}

void atlas_level(Atlas *atlas, const Module *module)
{
    const Attr *target = op_attr(module->op, "target");
    atlas->target = target ? target->string : "";
    switch (module_level(module)) {
    case LEVEL_GRAPH: survey(atlas, VIEW_OPERATORS, module, add_operator); break;
    case LEVEL_TILE: survey(atlas, VIEW_KERNELS, module, add_kernel); break;
    case LEVEL_LOOP: list_launches(atlas, module); break;
    }
}
