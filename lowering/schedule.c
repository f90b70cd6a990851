/* Chooses a schedule for each kernel: the first kind in the table, of the side that the kernel is
 * placed on, that takes it and pays. An anchor that none takes is decomposed into generates. */
#include "lowering/schedule.h"

#include "common/nearest.h"
#include "dialects/loop/flow.h"
#include "ir/cleanup.h"
#include "ir/steps.h"
#include "lowering/append.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/lines.h"
#include "lowering/gpu/gpu.h"
#include "lowering/join.h"
#include "lowering/passes.h"
#include "lowering/placement.h"
#include "lowering/tactics.h"

#include <inttypes.h>
#include <stdio.h>

// clang-format off
static const ScheduleKind *const kinds[] = {
    &schedule_view,

    &cpu_pointwise,
    &cpu_depthwise,
    &cpu_winograd,
    &cpu_matrix_vector,
    &cpu_strassen,
    &cpu_product,
    &cpu_attention,
    &cpu_update,

    &gpu_rows,
    &gpu_elements,
    &gpu_depthwise,
    &gpu_matrix_vector,
    &gpu_product,
    &gpu_attention,
    &gpu_update,
};
// clang-format on

static bool takes_view(const Op *kernel)
{
    const Op *load = op_is(kernel, TILE_GENERATE) ? region_plain_load(&kernel->regions[0]) : NULL;
    if (!load)
        return false;
    Context *ctx = kernel->ctx;
    const Type *type = op_result(kernel)->type;
    return dim_provably_equal(type_bytes(ctx, type), type_bytes(ctx, op_operand(load, 0)->type)) &&
           load_offset(load) == type_offset(ctx, type, region_index(&kernel->regions[0]));
}

const ScheduleKind schedule_view = {"view", .takes = takes_view};

static int parameter_count(const ScheduleKind *kind)
{
    int count = 0;
    while (count < MOST_PARAMETERS && kind->parameters[count].name)
        count++;
    return count;
}

const ScheduleKind *schedule_kind(const Op *op)
{
    return is_kernel(op) ? schedule_kind_of(op_attr(op, "schedule")) : NULL;
}

const ScheduleKind *schedule_kind_of(const Attr *schedule)
{
    const Attr *name = attr_get(schedule, "kind");
    for (int i = 0; name && name->kind == ATTR_STRING && i < COUNT_OF(kinds); i++)
        if (!strcmp(kinds[i]->name, name->string))
            return kinds[i];
    return NULL;
}

static bool check_parameter_name(const Op *op, const ScheduleKind *kind, const char *name)
{
    NearestName nearest = {.typed = name};
    ErrorText error;
    error_text_set(&error, "a \"%s\" schedule has no parameter `%s`", kind->name, name);
    for (int i = 0; i < parameter_count(kind); i++) {
        if (!strcmp(kind->parameters[i].name, name))
            return true;
        nearest_name_offer(&nearest, kind->parameters[i].name);
    }
    if (!nearest_name_suggest(&nearest, "", &error))
        for (int i = 0; i < parameter_count(kind); i++)
            error_text_append(&error, "%s`%s`", i ? ", " : "; it has ", kind->parameters[i].name);
    return !strcmp(name, "kind") || op_error(op, "%s", error.text);
}

static bool read_parameters(Scheduled *kernel, const ScheduleKind *kind)
{
    const Attr *schedule = op_attr(kernel->op, "schedule");
    for (int i = 0; i < schedule->count; i++)
        if (!check_parameter_name(kernel->op, kind, schedule->entries[i].name))
            return false;
    for (int i = 0; i < parameter_count(kind); i++) {
        const Parameter *parameter = &kind->parameters[i];
        kernel->values[i] = attr_get_int(schedule, parameter->name, parameter->least - 1);
        if (kernel->values[i] < parameter->least || kernel->values[i] > parameter->most)
            return op_error(kernel->op,
                            "the schedule's `%s` must be an integer from %" PRId64 " to %" PRId64,
                            parameter->name, parameter->least, parameter->most);
    }
    return true;
}

static Scheduled describe(const PassContext *pass, Op *op, bool on_gpu)
{
    const Target *target = on_gpu ? module_target(pass->module) : module_host_target(pass->module);
    return (Scheduled){op, target, pass->options, .arena = &pass->module->arena};
}

static void refuse_kind(const PassContext *pass, const Op *op)
{
    bool has_gpu = module_target(pass->module)->arch == ARCH_NVPTX;
    Text able = {0};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if ((has_gpu || !kinds[i]->on_gpu) && kinds[i]->takes(op))
            text_printf(&able, "%s\"%s\"", able.length ? " or " : "take ", kinds[i]->name);
    op_error(op,
             "the schedule's `kind` is not one that can run this kernel on the target; "
             "%s%sremove the schedule to have one chosen",
             text_string(&able), able.length ? ", or " : "");
    text_release(&able);
}

const ScheduleKind *schedule_read(const PassContext *pass, Op *op, Scheduled *kernel)
{
    const ScheduleKind *kind = schedule_kind(op);
    *kernel = describe(pass, op, kind && kind->on_gpu);
    if (!kind || !kind->takes(op) || kind->on_gpu != (kernel->target->arch == ARCH_NVPTX)) {
        refuse_kind(pass, op);
        return NULL;
    }
    return read_parameters(kernel, kind) ? kind : NULL;
}

static const Attr *schedule_attr(const Scheduled *kernel, const ScheduleKind *kind)
{
    Context *ctx = kernel->op->ctx;
    const Attr *schedule = attr_dict(ctx, ATTRS({"kind", attr_string(ctx, kind->name)}));
    for (int i = 0; i < parameter_count(kind); i++)
        schedule =
            attr_with(ctx, schedule, kind->parameters[i].name, attr_int(ctx, kernel->values[i]));
    return schedule;
}

/* Without the others, anchors are decomposed and these run everything. */
static bool is_optional(const ScheduleKind *kind)
{
    return kind != &schedule_view && kind != &cpu_pointwise && kind != &cpu_update &&
           kind != &gpu_elements && kind != &gpu_update;
}

void add_optional_schedules(Arena *arena, NameList *names)
{
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (is_optional(kinds[i]))
            VEC_PUSH(arena, names, arena_printf(arena, SCHEDULE_PREFIX "%s", kinds[i]->name));
}

/* A chain was made for the kinds that its kernels were foreseen to get. */
static bool may_choose(const PassContext *pass, const Scheduled *kernel, const ScheduleKind *kind)
{
    char name[64];
    snprintf(name, sizeof name, SCHEDULE_PREFIX "%s", kind->name);
    if (name_list_has(kernel->options->disabled, name))
        return false;
    Op *op = kernel->op;
    return !is_optional(kind) || !pass || op_attr(op, "ring") || chained_before(op) ||
           step_allowed(pass, (PassStep){STEP_SCHEDULE, kind->name, 1, &op});
}

/* `pass` is NULL if the choice is only foreseen. */
static const ScheduleKind *choose_kind(const PassContext *pass, const Scheduled *kernel,
                                       bool may_be_view)
{
    bool on_gpu = kernel->target->arch == ARCH_NVPTX;
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        const ScheduleKind *kind = kinds[i];
        if ((kind == &schedule_view ? may_be_view : kind->on_gpu == on_gpu) &&
            kind->takes(kernel->op) && (!kind->pays || kind->pays(kernel)) &&
            may_choose(pass, kernel, kind))
            return kind;
    }
    return NULL;
}

static const ScheduleKind *choose(const PassContext *pass, Scheduled *kernel, bool may_be_view)
{
    const ScheduleKind *kind = choose_kind(pass, kernel, may_be_view);
    if (kind && kind->choose)
        kind->choose(kernel);
    if (kind)
        op_set_attr(kernel->op, "schedule", schedule_attr(kernel, kind));
    return kind;
}

ScheduleList schedule_alternatives(const PassContext *pass, Op *op)
{
    const ScheduleKind *own = schedule_kind(op);
    ScheduleList others = {0};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        const ScheduleKind *kind = kinds[i];
        Scheduled kernel = describe(pass, op, own->on_gpu);
        if (kind == own || kind == &schedule_view || kind->on_gpu != own->on_gpu ||
            !kind->takes(op) || !may_choose(NULL, &kernel, kind))
            continue;
        /* Winograd's cost is the one estimate that is often close. */
        if (kind == &cpu_winograd ? !winograd_is_allowed(pass->options)
                                  : kind->pays && !kind->pays(&kernel))
            continue;
        if (kind->choose)
            kind->choose(&kernel);
        VEC_PUSH(pass->scratch, &others, schedule_attr(&kernel, kind));
    }
    return others;
}

/* Schedules take addresses apart, and would learn nothing true from one that has overflowed. */
static bool has_addresses(const Op *kernel)
{
    Index own = region_index(kernel_result_region(kernel));
    bool fine = type_offset(kernel->ctx, op_result(kernel)->type, own)->kind != DIM_OVERFLOW;
    FOR_NESTED_OPS(load, kernel)
        fine &= !op_is(load, TILE_LOAD) || load_offset(load)->kind != DIM_OVERFLOW;
    return fine;
}

const ScheduleKind *schedule_foreseen(const PassContext *pass, Op *op)
{
    Scheduled kernel = describe(pass, op, false);
    return has_addresses(op) ? choose_kind(NULL, &kernel, true) : NULL;
}

/* Whatever this adds to the function lies before the kernel. */
static bool schedule_kernel(PassContext *pass, Placement *placement, Op *op)
{
    if (!has_addresses(op))
        return op_error(op, "an address is too large or too intricate; make some of the symbolic "
                            "sizes static with -dim");
    bool given = op_attr(op, "schedule");
    Scheduled kernel = describe(pass, op, !given && belongs_on_gpu(placement, op));
    const ScheduleKind *kind =
        given ? schedule_read(pass, op, &kernel) : choose(pass, &kernel, true);
    if (!kind && !given) {
        Builder b = pass_builder(pass, op);
        op_replace(op, anchor_decompose(&b, op));
    }
    if (kind && kind->prepare)
        kind->prepare(&kernel);
    return kind || !given;
}

Value *storage_of(Value *value)
{
    while (schedule_kind(value->op) == &schedule_view)
        value = op_operand(region_plain_load(&value->op->regions[0]), 0);
    return value;
}

static void copy_operand(PassContext *pass, Op *user, int number, bool on_gpu)
{
    Value *x = op_operand(user, number);
    Builder b = pass_builder(pass, user);
    b.loc = x->op ? x->op->loc : user->loc;
    Space copy = generate_begin(&b, value_shape(x));
    op_set_operand(user, number, generate_end(&b, copy, tile_load(&b, x, copy.index)));
    if (op_is(user, TILE_JOIN))
        op_result(copy.op)->type = type_with_layout(b.ctx, x->type, op_result(user)->type->layout);
    Scheduled kernel = describe(pass, copy.op, on_gpu);
    choose(pass, &kernel, false);
}

/* A kernel writes straight into an output's memory. So an output gets a copy if it is an input, a
 * constant or another output, or is not row-major. Those of a body, and states, are on the GPU if
 * there is one. */
static void copy_outputs(PassContext *pass, const Placement *placement, Op *end)
{
    Map taken = {.arena = pass->scratch};
    for (int i = 0; i < end->operand_count; i++) {
        Value *output = op_operand(end, i), *storage = storage_of(output);
        const ScheduleKind *source = schedule_kind(storage->op);
        State state;
        bool is_state = state_of_output(op_parent(end), i, &state);
        if (is_state && state.appends)
            continue;
        bool is_made = source || op_is(storage->op, FLOW_CUSTOM);
        bool made_on_gpu = home_of(storage, module_target(pass->module)) == MEMORY_DEVICE;
        bool on_gpu = is_made && op_is(op_parent(end), BUILTIN_FUNC) && !is_state
                          ? made_on_gpu
                          : placement->has_gpu;
        bool is_joined = op_is(storage->op, TILE_JOIN) && !is_append(storage->op, NULL);
        if ((is_made ? made_on_gpu == on_gpu : is_joined) && type_is_row_major(output->type) &&
            !map_get(&taken, storage))
            map_put(&taken, storage, storage);
        else
            copy_operand(pass, end, i, on_gpu);
    }
}

static bool copy_pieces(PassContext *pass, const Placement *placement, Op *func)
{
    bool has_join = false;
    FOR_OPS(op, &func->regions[0]) {
        if (!op_is(op, TILE_JOIN))
            continue;
        if (is_append(op, NULL)) {
            const ScheduleKind *source = schedule_kind(op_operand(op, 1)->op);
            if (!source || source->on_gpu != placement->has_gpu || !lies_in_join(op, 1) ||
                !value_has_one_use(op_operand(op, 1)))
                copy_operand(pass, op, 1, placement->has_gpu);
            continue;
        }
        if (!has_join && (placement->has_gpu || has_late_sizes(func)))
            return op_error(op, "needs a CPU, and a function whose sizes do not depend on data");
        has_join = true;
        for (int i = 0; i < op->operand_count; i++)
            if (!lies_in_join(op, i))
                copy_operand(pass, op, i, false);
    }
    return true;
}

bool schedule_function(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || !module_host_target(pass->module) || !append_states(pass, func))
        return false;
    Region *body = &func->regions[0];
    FOR_OPS(op, body)
        if (!is_kernel(op) && !op_is(op, BUILTIN_CONSTANT) && !is_flow_op(op) &&
            !op_is(op, TILE_JOIN) && op->result_count)
            return op_error(op, "must lie inside a generate or an anchor");
    Placement placement = placement_start(func, target, pass->scratch);
    /* Going backwards meets the kernels that scheduling adds, and places readers first. */
    for (Op *after = body->last; after->prev;) {
        Op *op = after->prev;
        if (is_kernel(op) && !schedule_kernel(pass, &placement, op))
            return false;
        if (op->parent)
            after = op;
    }
    FOR_OPS(op, body)
        for (int i = 0; is_flow_op(op) && i < op->operand_count; i++)
            if (!type_is_row_major(op_operand(op, i)->type))
                copy_operand(pass, op, i, placement.has_gpu);
    copy_outputs(pass, &placement, body->last);
    remove_dead_code(func);
    return copy_pieces(pass, &placement, func);
}

static bool run(PassContext *pass, Op *func)
{
    if (!schedule_function(pass, func) ||
        (replay_tactics(pass, func) && !schedule_function(pass, func)))
        return false;
    remark_placement(pass_schedule.name, func, module_target(pass->module));
    return check_islands(pass, func);
}

const Pass pass_schedule = {"schedule", "Choose where and how each kernel runs", AT_TILE,
                            .run = run};
