/* Each variant goes through the whole pipeline by itself, so the specialized one is what -dim would
 * give. The engine stores weights by their contents, and so shares those that come out alike. */
#include "frontend/driver/profiles/variants.h"

#include "dialects/graph/guards.h"
#include "frontend/driver/profiles/ranges.h"
#include "frontend/driver/specialize.h"
#include "frontend/driver/trial.h"
#include "ir/state.h"
#include "ir/typical_size.h"
#include "ir/verifier.h"

#include <inttypes.h>

static Op *func_of(const Module *module)
{
    return module_body(module)->first;
}

static void add_variant(Variants *v, SizeRanges ranges, bool is_specialized)
{
    const char *label = arena_printf(v->arena, " for %s", ranges_string(ranges, v->arena));
    VEC_PUSH(
        v->arena, &v->list,
        (Variant){NULL, ranges, v->profiles.count - 1, is_specialized, ranges.count ? label : ""});
}

/* A state has each length only once, so code for one length would hardly ever run. */
static bool grows(const Op *func, const char *symbol)
{
    State state;
    for (int position = 0; next_state(func, &position, &state);) {
        Dim size =
            state.axis < 0 ? NULL : value_shape(&func->regions[0].args[state.input]).at[state.axis];
        if (size && size->kind == DIM_SIZE && !strcmp(size->name, symbol))
            return true;
    }
    return false;
}

/* The first variant describes the engine's inputs, so it is a general one even for a point. */
static void add_profile(Variants *v, const Op *func, SizeRanges ranges)
{
    VEC_PUSH(v->arena, &v->profiles, ranges);
    SizeRanges typical = ranges_at(ranges, CORNER_TYPICAL, v->arena);
    bool specializes = false, leaves_some = false;
    for (int i = 0; i < ranges.count; i++) {
        if (grows(func, ranges.at[i].symbol))
            typical.at[i] = ranges.at[i];
        else
            specializes = v->options->product == PRODUCT_ENGINE;
        leaves_some |= memcmp(typical.at[i].at, ranges.at[i].at, sizeof ranges.at[i].at) != 0;
    }
    if (!v->list.count || !specializes || leaves_some)
        add_variant(v, ranges, false);
    if (specializes)
        add_variant(v, typical, true);
}

/* A session starts with each growing size at 0. */
static void warn_of_no_start(const Variants *v, const Op *func)
{
    const char *symbol = NULL;
    for (const SizeRanges *p = v->profiles.at; p < v->profiles.at + v->profiles.count; p++) {
        symbol = NULL;
        for (int i = 0; i < p->count; i++)
            if (p->at[i].at[CORNER_LEAST] > 0 && grows(func, p->at[i].symbol))
                symbol = p->at[i].symbol;
        if (!symbol)
            return;
    }
    diag_warning(&func->ctx->diag, func->loc,
                 "-shape-profile: no profile takes an empty state, so a new session fails until "
                 "its state is set; let the range of '%s' start at 0",
                 symbol);
}

bool variants_plan(Variants *v, Module *module, const CompileOptions *options, Arena *arena)
{
    *v = (Variants){options, .arena = arena};
    const Op *func = func_of(module);
    if (options->profiles.count && (module_level(module) != LEVEL_GRAPH || !func || func->next))
        return diag_error(&module->ctx->diag, module->op->loc,
                          "-shape-profile applies to one function at the graph level");
    for (int i = 0; i < options->profiles.count; i++) {
        SizeRanges ranges;
        if (!ranges_resolve(func, options->profiles.at[i], arena, &ranges))
            return false;
        add_profile(v, func, ranges);
    }
    if (v->list.count)
        warn_of_no_start(v, func);
    else
        add_variant(v, (SizeRanges){0}, false);
    v->list.at[0].module = module;
    return true;
}

/* A symbol carries no lower bound, so that is a guard. */
static void bound_symbol(Module *module, Limits *limits, const SizeRange *range)
{
    Context *ctx = module->ctx;
    Dim old = map_get(&limits->names, range->symbol);
    int64_t least = range->at[CORNER_LEAST], typical = range->at[CORNER_TYPICAL],
            greatest = range->at[CORNER_GREATEST];
    greatest = greatest < old->high ? greatest : old->high;
    map_put(&limits->pending, old,
            dim_typical_size(ctx, old->name, greatest ? greatest : 1, typical ? typical : 1));
    if (!least)
        return;
    Builder b = builder_before(&module->arena, limits->func->regions[0].first);
    b.loc = limits->func->loc;
    const char *message = arena_printf(limits->names.arena, "the size %s must be at least %" PRId64,
                                       old->name, least);
    build_op(&b, BUILTIN_GUARD, NULL, NO_VALUES,
             ATTRS({"left", attr_int(ctx, least)}, {"relation", attr_string(ctx, "<=")},
                   {"right", attr_dim(old)}, {"message", attr_string(ctx, message)}));
}

bool variant_apply(const Variant *variant, Module *module)
{
    if (!variant->ranges.count)
        return true;
    Arena scratch = {0};
    CompileOptions fixed = {0};
    Limits limits = limits_of(func_of(module), &scratch);
    for (int i = 0; i < variant->ranges.count; i++) {
        const SizeRange *range = &variant->ranges.at[i];
        if (variant->is_specialized && !grows(limits.func, range->symbol))
            VEC_PUSH(&scratch, &fixed.sizes, (FixedSize){range->symbol, range->at[CORNER_TYPICAL]});
        else
            bound_symbol(module, &limits, range);
    }
    apply_limits(&limits);
    bool fine = specialize(module, &fixed);
    arena_release(&scratch);
    return fine;
}

bool variants_split(Variants *v, PassOptions pass)
{
    v->pass = pass;
    for (int i = v->list.count - 1; i >= 0; i--) {
        Variant *variant = &v->list.at[i];
        if (i)
            variant->module = module_copy(v->list.at[0].module, &(Map){.arena = v->arena});
        if (!variant_apply(variant, variant->module))
            return false;
    }
    return true;
}

/* NULL if the variant's own checks let the corner through. */
static const char *find_refusal(const Variant *variant, Corner corner, Arena *arena)
{
    Op *func = func_of(variant->module);
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, BUILTIN_GUARD) &&
            guard_fails(op, dim_at_corner(guard_excess(op), variant->ranges, corner)))
            return op_string(op, "message");
    Limits limits = limits_of(func, arena);
    for (const SizeRange *r = variant->ranges.at; r < variant->ranges.at + variant->ranges.count;
         r++) {
        Dim size = map_get(&limits.names, r->symbol);
        if (size && r->at[corner] > size->high)
            return arena_printf(arena, "the size %s can be at most %" PRId64, size->name,
                                size->high);
    }
    return NULL;
}

static bool check_corners(const Variants *v, const Variant *variant)
{
    for (Corner corner = 0; variant->ranges.count && corner < CORNER_COUNT; corner++) {
        const char *refusal = find_refusal(variant, corner, v->arena);
        if (refusal)
            return diag_error(
                &variant->module->ctx->diag, func_of(variant->module)->loc,
                "-shape-profile: the model does not take the %s sizes, %s: %s",
                corner_names[ranges_are_points(variant->ranges) ? CORNER_TYPICAL : corner],
                ranges_string(ranges_at(variant->ranges, corner, v->arena), v->arena), refusal);
    }
    return true;
}

/* An engine has one table of inputs and outputs. Gives the name of one that differs, or NULL. */
static const char *find_misfit(const Op *first, const Op *other)
{
    int inputs = func_input_count(first);
    for (int i = 0; i < first->regions[0].arg_count; i++) {
        const Type *a = first->regions[0].args[i].type, *b = other->regions[0].args[i].type;
        if (a->memory != b->memory || a->shape.rank != b->shape.rank)
            return i < inputs ? func_input_name(first, i) : func_output_name(first, i - inputs);
    }
    return NULL;
}

static bool lower_variant(const Variants *v, Variant *variant)
{
    Diag *diag = &variant->module->ctx->diag;
    const Op *first = func_of(v->list.at[0].module);
    if (!trial_lower(variant->module, v->pass, LEVEL_LOOP))
        return diag_error(diag, first->loc, "-shape-profile: that is in the variant%s",
                          variant->label);
    const char *misfit = find_misfit(first, func_of(variant->module));
    if (!misfit)
        return check_corners(v, variant);
    if (!variant->is_specialized || variant[-1].profile != variant->profile)
        return diag_error(diag, first->loc,
                          "-shape-profile: the variant%s has '%s' on another device, or with "
                          "another rank, than the first; give that profile an engine of its own",
                          variant->label, misfit);
    diag_warning(diag, first->loc,
                 "-shape-profile: there is no variant%s, since it would have '%s' on another "
                 "device, or with another rank",
                 variant->label, misfit);
    module_destroy(variant->module);
    variant->module = NULL;
    return true;
}

bool variants_lower(Variants *v)
{
    bool fine = check_corners(v, &v->list.at[0]);
    for (int i = 1; fine && i < v->list.count; i++)
        fine = lower_variant(v, &v->list.at[i]);
    int kept = 0;
    for (int i = 0; i < v->list.count; i++)
        if (v->list.at[i].module)
            v->list.at[kept++] = v->list.at[i];
    v->list.count = kept;
    return fine;
}

bool variants_stage(Variants *v, EngineBuild *engine)
{
    for (const Variant *variant = v->list.at; variant < v->list.at + v->list.count; variant++)
        if (!backend_engine_stage(engine, variant->module, variant->ranges))
            return false;
    v->weight_bytes = v->profiles.count ? backend_engine_weight_bytes(engine) : 0;
    return true;
}

void variants_store_profiles(const Variants *v, EngineBuild *engine)
{
    if (!v->profiles.count)
        return;
    FILE *out = backend_engine_annex(engine, ENGINE_SECTION_PROFILES);
    codec_put_number(out, v->profiles.count);
    for (const SizeRanges *p = v->profiles.at; p < v->profiles.at + v->profiles.count; p++) {
        codec_put_number(out, p->count);
        for (int i = 0; i < p->count; i++) {
            codec_put_string(out, p->at[i].symbol);
            for (int c = 0; c < CORNER_COUNT; c++)
                codec_put_number(out, p->at[i].at[c]);
        }
    }
}

void variants_release(Variants *v)
{
    for (int i = 1; i < v->list.count; i++)
        module_destroy(v->list.at[i].module);
    *v = (Variants){0};
}

static bool holds(SizeRanges ranges, SizeRanges point)
{
    for (const SizeRange *range = ranges.at; range < ranges.at + ranges.count; range++) {
        const SizeRange *size = range_of(point, range->symbol);
        if (size && (size->at[CORNER_TYPICAL] < range->at[CORNER_LEAST] ||
                     size->at[CORNER_TYPICAL] > range->at[CORNER_GREATEST]))
            return false;
    }
    return true;
}

const Variant *variants_pick(const Variants *v, const Op *func, Sample sample, Arrays inputs)
{
    SizeRanges point = {0};
    for (int i = 0; i < inputs.count; i++) {
        Shape shape = value_shape(&func->regions[0].args[i]);
        for (int d = 0; d < shape.rank; d++)
            if (shape.at[d]->kind == DIM_SIZE)
                VEC_PUSH(
                    v->arena, &point,
                    (SizeRange){shape.at[d]->name, {[CORNER_TYPICAL] = inputs.at[i].shape[d]}});
    }
    for (int specialized = 1; specialized >= 0; specialized--)
        for (int i = 0; i < v->list.count; i++)
            if (v->list.at[i].is_specialized == specialized && holds(v->list.at[i].ranges, point))
                return &v->list.at[i];
    diag_error(&func->ctx->diag, loc_file(v->arena, sample.path, 0, 0), "%s", variants_refusal(v));
    return NULL;
}

const char *variants_refusal(const Variants *v)
{
    Text text = {0};
    text_printf(&text,
                "the sizes lie outside the engine's profile%s: ", v->profiles.count > 1 ? "s" : "");
    for (int p = 0; p < v->profiles.count; p++) {
        for (int i = 0; i < v->profiles.at[p].count; i++) {
            const SizeRange *range = &v->profiles.at[p].at[i];
            text_printf(&text, "%s%" PRId64 " <= %s <= %" PRId64,
                        i   ? " and "
                        : p ? "; or "
                            : "",
                        range->at[CORNER_LEAST], range->symbol, range->at[CORNER_GREATEST]);
        }
    }
    return text_finish(&text, v->arena);
}
