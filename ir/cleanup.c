/* Dead code goes in one backward sweep, and repeats in one forward sweep over a hash table. Two
 * operations with regions are the same if they differ only in the names of what they bind. */
#include "ir/cleanup.h"

#include "ir/defined_sizes.h"

static bool any_type_uses(const Value *values, int count, Dim symbol)
{
    for (int i = 0; i < count; i++)
        if (index_uses(value_shape(&values[i]), symbol))
            return true;
    return false;
}

static bool defines_used_size(const Op *op)
{
    for (const Op *later = op->next; later && op_defined_count(op); later = later->next) {
        for (int i = 0; i < op_defined_count(op); i++) {
            Dim size = op_defined_size(op, i);
            /* At the loop level, a function's outputs are among its arguments. */
            if (op_uses_symbol(later, size) ||
                any_type_uses(later->results, later->result_count, size) ||
                (!later->next && any_type_uses(op->parent->args, op->parent->arg_count, size)))
                return true;
            for (int r = 0; r < later->region_count; r++)
                if (op_has_trait(later->regions[r].first, TRAIT_ISOLATED))
                    return true; /* a body, whose types may use it */
        }
    }
    return false;
}

static bool is_dead(const Op *op)
{
    return op_is_unused(op) && !op_has_trait(op, TRAIT_TERMINATOR) &&
           !op_contains_trait(op, TRAIT_EFFECT) && !defines_used_size(op);
}

void remove_dead_code(Op *root)
{
    for (int r = 0; r < root->region_count; r++) {
        FOR_OPS_REVERSE(op, &root->regions[r]) {
            if (is_dead(op))
                op_erase(op);
            else
                remove_dead_code(op);
        }
    }
}

void erase_if_dead(Op *op)
{
    Arena scratch = {0};
    VEC(Op *) pending = {0};
    VEC_PUSH(&scratch, &pending, op);
    while (pending.count) {
        Op *next = pending.at[--pending.count];
        if (!next || !next->parent || !is_dead(next))
            continue;
        for (Op *inner = next; inner; inner = op_walk(inner, next))
            for (int i = 0; i < inner->operand_count; i++)
                if (op_operand(inner, i))
                    VEC_PUSH(&scratch, &pending, op_operand(inner, i)->op);
        op_erase(next);
    }
    arena_release(&scratch);
}

const Attr *attrs_without_annotations(Context *ctx, const Attr *attrs)
{
    NamedAttrs entries = attr_entries(attrs);
    for (int i = 0; i < entries.count; i++)
        if (attr_name_is_annotation(entries.at[i].name))
            attrs = attr_with(ctx, attrs, entries.at[i].name, NULL);
    return attrs;
}

static const Attr *essential_attrs(const Op *op)
{
    return attrs_without_annotations(op->ctx, op->attrs);
}

static bool same_op(const Op *a, const Op *b, Map *a_to_b);

static bool same_values(const Value *a, const Value *b, int count, Map *a_to_b)
{
    for (int i = 0; i < count; i++) {
        if (a[i].type != b[i].type)
            return false;
        map_put(a_to_b, &a[i], &b[i]);
    }
    return true;
}

static bool same_region(const Region *a, const Region *b, Map *a_to_b)
{
    Shape extents = shape_substitute(shape_of_indices(a->indices), a_to_b);
    if (a->arg_count != b->arg_count || !same_values(a->args, b->args, a->arg_count, a_to_b) ||
        !shape_provably_equal(extents, shape_of_indices(b->indices)))
        return false;
    map_indices(a_to_b, a, b->indices);
    const Op *x = a->first, *y = b->first;
    for (; x && y; x = x->next, y = y->next)
        if (!same_op(x, y, a_to_b))
            return false;
    return !x && !y;
}

static bool same_operands(const Op *a, const Op *b, const Map *a_to_b, bool swapped)
{
    for (int i = 0; i < a->operand_count; i++)
        if (value_mapped(a_to_b, op_operand(a, i)) != op_operand(b, swapped ? 1 - i : i))
            return false;
    return true;
}

static bool commutes(const Op *op)
{
    return op_has_trait(op, TRAIT_COMMUTATIVE) && op->operand_count == 2;
}

static bool same_op(const Op *a, const Op *b, Map *a_to_b)
{
    if (a->def != b->def || a->operand_count != b->operand_count ||
        a->result_count != b->result_count)
        return false;
    if (!same_operands(a, b, a_to_b, false) && !(commutes(a) && same_operands(a, b, a_to_b, true)))
        return false;
    const Attr *attrs = essential_attrs(a);
    if ((a_to_b->count ? attr_substitute(a->ctx, attrs, a_to_b) : attrs) != essential_attrs(b))
        return false;
    for (int r = 0; r < a->region_count; r++)
        if (!same_region(&a->regions[r], &b->regions[r], a_to_b))
            return false;
    return same_values(a->results, b->results, a->result_count, a_to_b);
}

static bool is_visible_from(const Op *earlier, const Op *op)
{
    for (; op; op = op_parent(op)) {
        if (op->parent == earlier->parent)
            return true;
        if (op_has_trait(op_parent(op), TRAIT_ISOLATED))
            break;
    }
    return false;
}

static bool can_replace(const void *member, const void *probe)
{
    if (!is_visible_from(member, probe))
        return false;
    Arena scratch = {0};
    Map mapping = {.arena = &scratch};
    bool same = same_op(member, probe, &mapping);
    arena_release(&scratch);
    return same;
}

static void add_size(void *sum, Dim symbol)
{
    *(uint64_t *)sum += symbol->kind == DIM_SIZE ? hash_pointer(0, symbol) : 0;
}

/* Renaming indices changes a dimension's identity, but not its bounds or its sizes. Without those,
 * all slices of one tensor would collide, and merging would take quadratic time. */
static uint64_t hash_dim(uint64_t hash, Dim d)
{
    dim_visit_symbols(d, add_size, &hash);
    return hash_mix(hash_mix(hash, (uint64_t)d->low), (uint64_t)d->high);
}

static uint64_t hash_without_names(uint64_t hash, const Attr *attr)
{
    if (!attr->symbolic)
        return hash_pointer(hash, attr);
    if (attr->kind == ATTR_DIM)
        return hash_dim(hash, attr->dim);
    for (int i = 0; attr->kind != ATTR_TYPE && i < attr->count; i++)
        hash = hash_without_names(hash, attr->kind == ATTR_LIST ? attr->items[i]
                                                                : attr->entries[i].value);
    return hash;
}

static uint64_t op_hash(const Op *op)
{
    uint64_t hash = hash_pointer(0, essential_attrs(op));
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        uint64_t operands = 0; /* a sum, so that their order does not count */
        for (int i = 0; i < inner->operand_count; i++) {
            const Value *value = op_operand(inner, i);
            if (value && (inner == op || op_ancestor_in(op, value_region(value))))
                operands += hash_pointer(0, value);
        }
        hash = hash_mix(hash_pointer(hash, inner->def), operands);
        hash = hash_without_names(hash, essential_attrs(inner));
        for (int r = 0; r < inner->region_count; r++)
            for (int d = 0; d < inner->regions[r].indices.rank; d++)
                hash = hash_dim(hash, inner->regions[r].indices.at[d]->extent);
    }
    return hash;
}

/* An isolated operation only defines code, so what that code does is no obstacle. */
static bool is_mergeable(const Op *op)
{
    unsigned impure = TRAIT_EFFECT | TRAIT_STATEFUL;
    if (!op->result_count || op_has_trait(op, impure))
        return false;
    return op_has_trait(op, TRAIT_ISOLATED) || !op_contains_trait(op, impure);
}

static void merge_inside(Op *root, Map *seen)
{
    for (int r = 0; r < root->region_count; r++) {
        FOR_OPS(op, &root->regions[r]) {
            Map own = {.arena = seen->arena};
            merge_inside(op, op_has_trait(op, TRAIT_ISOLATED) ? &own : seen);
            if (!is_mergeable(op))
                continue;
            uint64_t hash = op_hash(op);
            Op *earlier = set_find(seen, hash, can_replace, op);
            if (!earlier) {
                set_add(seen, hash, op);
                continue;
            }
            for (int i = 0; i < op->result_count; i++)
                value_replace(&op->results[i], &earlier->results[i]);
            op_erase(op);
        }
    }
}

void remove_common_subexpressions(Op *root)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    merge_inside(root, &seen);
    arena_release(&scratch);
}

static bool run_dce(PassContext *pass, Op *func)
{
    (void)pass;
    remove_dead_code(func);
    return true;
}

static bool run_cse(PassContext *pass, Op *func)
{
    (void)pass;
    remove_common_subexpressions(func);
    return true;
}

const Pass pass_dce = {"dce", "Remove operations whose results are unused", AT_ANY_LEVEL,
                       .run = run_dce};
const Pass pass_cse = {"cse", "Compute equal values once", AT_ANY_LEVEL, .run = run_cse};
