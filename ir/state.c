/* Entries name their tensors, so they outlast the removal of other inputs and outputs. */
#include "ir/state.h"

const Attr *state_attr(const Op *func, State state)
{
    Context *ctx = func->ctx;
    return attr_dict(ctx, ATTRS({"input", attr_string(ctx, func_input_name(func, state.input))},
                                {"output", attr_string(ctx, func_output_name(func, state.output))},
                                {"axis", attr_int(ctx, state.axis)},
                                {"appends", attr_int(ctx, state.appends)}));
}

static int output_count(const Op *func)
{
    const Attr *names = op_attr(func, "outputs");
    return names ? names->count : func->regions[0].last->operand_count;
}

static State read_state(const Op *func, const Attr *entry)
{
    State state = {func_input_count(func) - 1, output_count(func) - 1,
                   (int)attr_get_int(entry, "axis", -1), attr_get_int(entry, "appends", 0)};
    while (state.input >= 0 &&
           strcmp(func_input_name(func, state.input), attr_get(entry, "input")->string) != 0)
        state.input--;
    while (state.output >= 0 &&
           strcmp(func_output_name(func, state.output), attr_get(entry, "output")->string) != 0)
        state.output--;
    return state;
}

bool next_state(const Op *func, int *position, State *state)
{
    const Attr *entries = op_attr(func, "states");
    while (entries && *position < entries->count) {
        *state = read_state(func, entries->items[(*position)++]);
        if (state->input >= 0 && state->output >= 0)
            return true;
    }
    return false;
}

static bool find_state(const Op *func, const char *role, const char *name, State *state)
{
    const Attr *entries = op_attr(func, "states");
    State found;
    for (int i = 0; i < entries->count; i++) {
        if (strcmp(attr_get(entries->items[i], role)->string, name) != 0)
            continue;
        found = read_state(func, entries->items[i]);
        if (state)
            *state = found;
        return found.input >= 0 && found.output >= 0;
    }
    return false;
}

bool state_of_input(const Value *value, State *state)
{
    const Op *func = value->op ? NULL : value->region->owner;
    int number = func ? (int)(value - value->region->args) : 0;
    return op_is(func, BUILTIN_FUNC) && op_attr(func, "states") &&
           number < func_input_count(func) &&
           find_state(func, "input", func_input_name(func, number), state);
}

bool state_of_output(const Op *func, int output, State *state)
{
    return op_attr(func, "states") &&
           find_state(func, "output", func_output_name(func, output), state);
}

const Type *state_type(Context *ctx, const Type *type, State state)
{
    Layout layout = layout_row_major(type->shape.rank);
    for (int d = 0; state.appends && d <= state.axis; d++)
        layout.order[d] = d ? d - 1 : state.axis;
    return type_with_layout(ctx, type, layout);
}

static bool is_entry(const Attr *entries, int number)
{
    static const char *const roles[] = {"input", "output"};
    for (int r = 0; r < COUNT_OF(roles); r++) {
        const Attr *entry = entries->items[number];
        const Attr *name = entry->kind == ATTR_DICT ? attr_get(entry, roles[r]) : NULL;
        if (!name || name->kind != ATTR_STRING)
            return false;
        for (int earlier = 0; earlier < number; earlier++)
            if (attr_get(entries->items[earlier], roles[r]) == name)
                return false;
    }
    return true;
}

bool verify_states(const Op *func)
{
    const Attr *entries = op_attr(func, "states");
    bool fine = !entries || entries->kind == ATTR_LIST;
    for (int i = 0; fine && entries && i < entries->count; i++)
        fine = is_entry(entries, i);
    if (!fine)
        return op_error(func,
                        "each of its `states` must name an `input` and an `output` of its own");
    State state;
    for (int position = 0; next_state(func, &position, &state);)
        if (state.axis < (state.appends ? 0 : -1) ||
            state.axis >= value_rank(&func->regions[0].args[state.input]))
            return op_error(func, "the state '%s' has no axis %d",
                            func_input_name(func, state.input), state.axis);
    return true;
}
