/* All three flags come down to one mapping, from size symbols to constants and from inputs to their
 * new values. A function is specialized by copying it through that mapping. */
#include "frontend/driver/specialize.h"

#include "common/nearest.h"
#include "ir/verifier.h"
#include "runtime/cli/npy.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the flags say about one input. */
typedef struct Given {
    const Type *type;     /* NULL if nothing */
    const Attr *contents; /* NULL if it stays an input */
} Given;

typedef struct Specializer {
    Context *ctx;
    Arena *scratch;
    Op *func;
    const Region *body;
    Given *given; /* for each input */
    Map mapping;
} Specializer;

/* A sequence, say. No flag helps with one, and graph-to-tile refuses it with all else of its kind.
 */
static bool is_foreign_input(const Op *func, const char *name)
{
    const Attr *foreign = op_attr(func, "onnx.foreign_inputs");
    return foreign && foreign->kind == ATTR_DICT && attr_get(foreign, name);
}

static bool refuse(const Specializer *s, const ErrorText *error)
{
    return diag_error(&s->ctx->diag, s->func->loc, "%s", error->text);
}

static bool fix_symbol(Specializer *s, Dim symbol, int64_t size)
{
    Dim earlier = map_get(&s->mapping, symbol);
    if (earlier && earlier->number != size)
        return diag_error(&s->ctx->diag, s->func->loc,
                          "the size %s is given as both %" PRId64 " and %" PRId64,
                          dim_string(symbol), earlier->number, size);
    if (size > symbol->high)
        return diag_error(&s->ctx->diag, s->func->loc,
                          "the size %s is given as %" PRId64 ", but can be at most %" PRId64,
                          dim_string(symbol), size, symbol->high);
    map_put(&s->mapping, symbol, dim_const(s->ctx, size));
    return true;
}

static Dim find_symbol(const Op *func, const char *flag, const char *name, ErrorText *error)
{
    NearestName nearest = {.typed = name};
    Arena scratch = {0};
    Map listed = {.arena = &scratch};
    ErrorText known = {""};
    Dim found = NULL;
    for (int i = 0; i < func->regions[0].arg_count; i++) {
        Shape shape = value_shape(&func->regions[0].args[i]);
        for (int d = 0; d < shape.rank; d++) {
            Dim size = shape.at[d];
            if (size->kind != DIM_SIZE || map_get(&listed, size))
                continue;
            if (!found && !strcmp(size->name, name))
                found = size;
            nearest_name_offer(&nearest, size->name);
            error_text_append(&known, "%s'%s'", listed.count ? ", " : "", size->name);
            map_put(&listed, size, size);
        }
    }
    error_text_set(error, "-%s: no input has a size named '%s'", flag, name);
    if (!nearest_name_suggest(&nearest, "", error))
        error_text_append(error, "; the symbolic sizes are: %s",
                          listed.count ? known.text : "none");
    arena_release(&scratch);
    return found;
}

Dim find_input_size(const Op *func, const char *flag, const char *name, ErrorText *error)
{
    Dim size = find_symbol(func, flag, name, error);
    const char *bracket = strrchr(name, '[');
    char *end = NULL;
    long axis = bracket ? strtol(bracket + 1, &end, 10) : 0;
    if (size || !bracket || end == bracket + 1 || strcmp(end, "]") != 0)
        return size;
    const char *input = arena_printf(&func->ctx->arena, "%.*s", (int)(bracket - name), name);
    int number;
    if (!find_input(func, input, &number, error))
        return NULL;
    Shape shape = value_shape(&func->regions[0].args[number]);
    if (axis >= -shape.rank && axis < shape.rank)
        return shape.at[axis < 0 ? axis + shape.rank : axis];
    error_text_set(error, "-%s: the input '%s' has rank %d, and so no axis %ld", flag, input,
                   shape.rank, axis);
    return NULL;
}

static bool fix_size(Specializer *s, FixedSize fixed)
{
    ErrorText error;
    Dim size = find_input_size(s->func, "dim", fixed.symbol, &error);
    if (!size)
        return refuse(s, &error);
    if (size->kind == DIM_SIZE)
        return fix_symbol(s, size, fixed.size);
    return dim_is(size, fixed.size) ||
           diag_error(&s->ctx->diag, s->func->loc, "-dim: %s is %s, so it cannot be %" PRId64,
                      fixed.symbol, dim_string(size), fixed.size);
}

bool find_input(const Op *func, const char *name, int *number, ErrorText *error)
{
    NearestName nearest = {.typed = name};
    ErrorText known = {""};
    for (*number = 0; *number < func->regions[0].arg_count; ++*number) {
        const char *own = func_input_name(func, *number);
        if (!strcmp(own, name))
            return true;
        nearest_name_offer(&nearest, own);
        error_text_append(&known, "%s'%s'", *number ? ", " : "", own);
    }
    error_text_set(error, "there is no input named '%s'", name);
    if (!nearest_name_suggest(&nearest, "", error))
        error_text_append(error, "; the inputs are: %s", *number ? known.text : "none");
    return false;
}

/* An input of unknown rank has no type, so the function's annotation holds its element type. */
static Elem input_elem(const Specializer *s, int number)
{
    const Type *type = s->body->args[number].type;
    if (type->kind != TYPE_UNKNOWN)
        return type->elem;
    Ints elems = op_ints(s->func, "onnx.input_elems");
    return number < elems.count && elem_in(elems.at[number], ELEMS_ANY) ? (Elem)elems.at[number]
                                                                        : ELEM_NONE;
}

static const Type *static_type(Context *ctx, Elem elem, int rank, const int64_t *sizes)
{
    Shape shape = {0};
    for (int d = 0; d < rank; d++)
        shape_append(&shape, dim_const(ctx, sizes[d]));
    return type_tensor(ctx, elem, shape);
}

static bool check_array(NpyArray *array, Elem elem, ErrorText *error)
{
    if (elem != ELEM_NONE && !npy_require_type(array, (int32_t)elem, error))
        return false;
    if (!elem_in(array->type, ELEMS_ANY))
        return error_text_set(error, "gopt does not support its element type");
    return array->rank <= MAX_RANK ||
           error_text_set(error, "its rank is %d, but at most %d is supported", array->rank,
                          MAX_RANK);
}

/* NULL after a diagnostic. */
static const Attr *read_array(Context *ctx, const FixedInput *fixed, Elem elem)
{
    NpyArray array;
    ErrorText error;
    if (!npy_read(fixed->path, &array, &error) || !check_array(&array, elem, &error)) {
        free(array.data);
        diag_error(&ctx->diag, loc_file(&ctx->arena, fixed->path, 0, 0), "cannot bind '%s': %s",
                   fixed->name, error.text);
        return NULL;
    }
    context_defer(ctx, free, array.data);
    const Type *type = static_type(ctx, (Elem)array.type, array.rank, array.shape);
    return attr_tensor(ctx, type, blob_borrow(ctx, array.data, array.bytes));
}

static bool report_misfit(const Specializer *s, int number, const Type *have, const Type *given)
{
    return diag_error(&s->ctx->diag, s->func->loc, "the input '%s' is %s, so it cannot be %s",
                      func_input_name(s->func, number), type_string(s->ctx, have),
                      type_string(s->ctx, given));
}

static bool fix_input(Specializer *s, const FixedInput *fixed)
{
    int number;
    ErrorText error;
    if (!find_input(s->func, fixed->name, &number, &error))
        return refuse(s, &error);
    if (is_foreign_input(s->func, fixed->name))
        return diag_error(&s->ctx->diag, s->func->loc,
                          "the input '%s' is not a tensor of numbers or booleans", fixed->name);
    Given *given = &s->given[number];
    Elem elem = input_elem(s, number);
    if (fixed->path && !(given->contents = read_array(s->ctx, fixed, elem)))
        return false;
    if (!fixed->path && elem == ELEM_NONE)
        return diag_error(&s->ctx->diag, s->func->loc,
                          "-shape: the element type of the input '%s' is not known", fixed->name);
    const Type *type =
        fixed->path ? given->contents->type : static_type(s->ctx, elem, fixed->rank, fixed->sizes);
    if (given->type && given->type != type)
        return report_misfit(s, number, given->type, type);
    given->type = type;

    Shape declared = value_shape(&s->body->args[number]);
    for (int d = 0; d < declared.rank && declared.rank == type->shape.rank; d++)
        if (declared.at[d]->kind == DIM_SIZE &&
            !fix_symbol(s, declared.at[d], type->shape.at[d]->number))
            return false;
    return true;
}

/* Only now are all symbols known, which a size such as `2 * N` needs. */
static bool check_given_types(Specializer *s)
{
    for (int i = 0; i < s->body->arg_count; i++) {
        const Type *declared = s->body->args[i].type, *given = s->given[i].type;
        if (given && declared->kind != TYPE_UNKNOWN &&
            type_substitute(s->ctx, declared, &s->mapping) != given)
            return report_misfit(s, i, declared, given);
    }
    return true;
}

/* The inputs that stay keep their names and all else that the function lists by input. */
static void drop_bound_inputs(Specializer *s, Op *func, const char *attr)
{
    const Attr *list = op_attr(func, attr);
    if (!list || list->kind != ATTR_LIST || list->count != s->body->arg_count)
        return;
    const Attr **kept = ARENA_NEW(s->scratch, const Attr *, list->count);
    int count = 0;
    for (int i = 0; i < list->count; i++)
        if (!s->given[i].contents)
            kept[count++] = list->items[i];
    op_set_attr(func, attr, attr_list(s->ctx, count, kept));
}

static void copy_function(Specializer *s, Module *module)
{
    int remaining = 0;
    for (int i = 0; i < s->body->arg_count; i++)
        remaining += !s->given[i].contents;
    Builder b = module_add_func(module, s->func->loc, op_string(s->func, "name"), remaining);
    Op *copy = b.region->owner;
    copy->attrs = attr_substitute(s->ctx, s->func->attrs, &s->mapping);
    drop_bound_inputs(s, copy, "inputs");
    drop_bound_inputs(s, copy, "index_limits");
    drop_bound_inputs(s, copy, "onnx.input_elems");

    Value *next_arg = b.region->args;
    for (int i = 0; i < s->body->arg_count; i++) {
        const Value *old = &s->body->args[i];
        Given given = s->given[i];
        Value *value = given.contents ? build_constant(&b, given.contents) : next_arg++;
        value->type = given.type ? given.type : type_substitute(s->ctx, old->type, &s->mapping);
        value->name = old->name;
        map_put(&s->mapping, old, value);
    }
    FOR_OPS(op, s->body)
        op_clone(&b, op, &s->mapping);
    op_move(copy, module_body(module), s->func);
    op_erase(s->func);
}

static bool specialize_function(Module *module, Op *func, const CompileOptions *options,
                                Arena *scratch)
{
    const Region *body = &func->regions[0];
    Specializer s = {module->ctx,
                     scratch,
                     func,
                     body,
                     ARENA_NEW(scratch, Given, body->arg_count),
                     .mapping.arena = scratch};
    for (int i = 0; i < options->sizes.count; i++)
        if (!fix_size(&s, options->sizes.at[i]))
            return false;
    for (int i = 0; i < options->inputs.count; i++)
        if (!fix_input(&s, &options->inputs.at[i]))
            return false;
    if (!check_given_types(&s))
        return false;
    copy_function(&s, module);
    return true;
}

bool specialize(Module *module, const CompileOptions *options)
{
    if (!options->sizes.count && !options->inputs.count)
        return true;
    if (module_level(module) != LEVEL_GRAPH)
        return diag_error(
            &module->ctx->diag, module->op->loc,
            "-dim, -shape and -bind apply to a graph, but this module is at the %s level",
            level_name(module_level(module)));
    Arena scratch = {0};
    bool fine = true;
    FOR_OPS(func, module_body(module))
        fine = fine && specialize_function(module, func, options, &scratch);
    arena_release(&scratch);
    return fine && verify_module(module);
}

bool require_ranked_inputs(const Module *module)
{
    FOR_OPS(func, module_body(module)) {
        for (int i = 0; i < func_input_count(func); i++) {
            const char *name = func_input_name(func, i);
            if (func->regions[0].args[i].type->kind == TYPE_UNKNOWN &&
                !is_foreign_input(func, name))
                return diag_error(&module->ctx->diag, func->loc,
                                  "the input '%s' has an unknown rank, but an engine needs one; "
                                  "give its shape, as in -shape=%s=1x3x224x224",
                                  name, name);
        }
    }
    return true;
}
