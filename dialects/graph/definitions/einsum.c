/* Einsum, as matrix products from left to right. Each operand is arranged as a batch of matrices by
 * index arithmetic alone, which fusion then moves into the product's regions. */
#include "dialects/graph/definitions/einsum.h"

#include "dialects/graph/definitions/build.h"

/* Labels are the letters in ASCII order, then the axes of the ellipsis, aligned on the right. */
enum { LETTERS = 52, LABELS = LETTERS + MAX_RANK };

/* Bit l stands for label l. */
typedef uint64_t Labels;

static const Labels ellipsis_labels = ((UINT64_C(1) << MAX_RANK) - 1) << LETTERS;

/* A tensor with labelled axes. An axis with several labels runs over them in row-major order, as
 * `Einsum.order` lists them. */
typedef struct Term {
    Value *x;
    int rank;
    Labels axes[MAX_RANK];
} Term;

typedef struct Einsum {
    Builder *b;
    const EinsumOp *op;
    Dim sizes[LABELS];
    Labels seen, repeated;
    int order[LABELS];
} Einsum;

static Labels only(int label)
{
    return UINT64_C(1) << label;
}

static Labels labels_of(const Term *term)
{
    Labels all = 0;
    for (int d = 0; d < term->rank; d++)
        all |= term->axes[d];
    return all;
}

static bool add_axis(const Einsum *e, Term *term, Labels labels)
{
    if (!require_result_rank(e->op->op, term->rank + 1))
        return false;
    term->axes[term->rank++] = labels;
    return true;
}

static bool add_axis_for_each(const Einsum *e, Term *term, Labels labels)
{
    for (int i = 0; i < LABELS; i++)
        if (labels & only(e->order[i]) && !add_axis(e, term, only(e->order[i])))
            return false;
    return true;
}

static int letter_label(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + LETTERS / 2 : -1;
}

static bool refuse_equation(const Einsum *e, const char *why)
{
    return op_error(e->op->op, "the equation \"%s\" %s", e->op->equation, why);
}

/* Reads the `length` characters of one term, in which an ellipsis stands for `dots`. */
static bool parse_term(const Einsum *e, const char *text, size_t length, Labels dots, Term *term)
{
    bool has_dots = false;
    for (size_t i = 0; i < length; i++) {
        int label = letter_label(text[i]);
        if (!has_dots && !strncmp(text + i, "...", 3)) {
            has_dots = true;
            i += 2;
            if (!add_axis_for_each(e, term, dots))
                return false;
        } else if (label >= 0 ? !add_axis(e, term, only(label))
                              : text[i] != ' ' && !refuse_equation(e, "is malformed")) {
            return false;
        }
    }
    return true;
}

/* The axes of an ellipsis broadcast. Of a letter's, only one that is known to be 1 does. */
static bool bind_size(Einsum *e, int label, Dim size)
{
    Dim *known = &e->sizes[label];
    e->repeated |= e->seen & only(label);
    e->seen |= only(label);
    if (!*known || dim_is(*known, 1) || dim_is(size, 1)) {
        *known = *known && dim_is(size, 1) ? *known : size;
        return true;
    }
    Shape both = SHAPE(simpler_size(*known, size));
    bool fine = label >= LETTERS
                    ? broadcast_shapes(e->b, e->op->op, SHAPE(*known), SHAPE(size), &both)
                    : require_equal(e->b, e->op->op, *known, size,
                                    "in \"%s\", one letter stands for both %s and %s",
                                    e->op->equation, dim_string(*known), dim_string(size));
    *known = both.at[0];
    return fine;
}

static bool parse_operand(Einsum *e, const char *text, size_t length, Term *term)
{
    Shape shape = value_shape(term->x);
    int unnamed = shape.rank;
    for (size_t i = 0; i < length && unnamed; i++)
        unnamed -= letter_label(text[i]) >= 0;
    if (!parse_term(e, text, length, only(LABELS) - only(LABELS - unnamed), term))
        return false;
    if (term->rank != shape.rank)
        return op_error(e->op->op, "\"%.*s\" does not fit %s", (int)length, text,
                        shape_string(e->b->ctx, shape));
    for (int d = 0; d < shape.rank; d++)
        if (!bind_size(e, __builtin_ctzll(term->axes[d]), shape.at[d]))
            return false;
    return true;
}

static bool parse_equation(Einsum *e, Term *terms, Term *result)
{
    const char *text = e->op->equation;
    for (int i = 0; i < e->op->xs.count; i++) {
        size_t length = strcspn(text, ",-");
        bool has_next = text[length] == ',';
        if (has_next != (i + 1 < e->op->xs.count))
            return refuse_equation(e, "does not have one term for each operand");
        terms[i].x = e->op->xs.at[i];
        if (!parse_operand(e, text, length, &terms[i]))
            return false;
        text += length + has_next;
    }
    Labels dots = e->seen & ellipsis_labels;
    if (!*text)
        return add_axis_for_each(e, result, dots) &&
               add_axis_for_each(e, result, e->seen & ~e->repeated & ~dots);
    if (text[1] != '>')
        return refuse_equation(e, "is malformed");
    if (!parse_term(e, text + 2, strlen(text + 2), dots, result))
        return false;
    Labels kept = labels_of(result);
    return (__builtin_popcountll(kept) == result->rank && !(kept & ~e->seen)) ||
           refuse_equation(e, "has a letter in its result that is repeated or in no operand");
}

/* Moves the term's labels to the front, in the order of its axes. Joining and splitting axes that
 * lie in that order moves no element. */
static void prefer_order_of(Einsum *e, const Term *term)
{
    for (int d = term->rank - 1; d >= 0; d--) {
        int label = __builtin_ctzll(term->axes[d]), place = 0;
        while (e->order[place] != label)
            place++;
        memmove(e->order + 1, e->order, (size_t)place * sizeof label);
        e->order[0] = label;
    }
}

static Dim joint_size(const Einsum *e, Labels labels)
{
    Dim size = dim_const(e->b->ctx, 1);
    for (int label = 0; label < LABELS; label++)
        size = labels & only(label) ? dim_mul(size, e->sizes[label]) : size;
    return size;
}

static Shape shape_of(const Einsum *e, const Term *term)
{
    Shape shape = {0};
    for (int d = 0; d < term->rank; d++)
        shape_append(&shape, joint_size(e, term->axes[d]));
    return shape;
}

/* Sets the position of each label from an index into the term. */
static void split_index(const Einsum *e, const Term *term, Index index, Dim *positions)
{
    for (int d = 0; d < term->rank; d++) {
        Dim rest = index.at[d];
        Labels outer = term->axes[d];
        for (int i = LABELS - 1; i >= 0; i--) {
            int label = e->order[i];
            if (!(outer & only(label)))
                continue;
            outer &= ~only(label);
            /* Nothing is computed if a size is 0, but nothing can be divided by it either. */
            Dim size = dim_is(e->sizes[label], 0) ? dim_const(e->b->ctx, 1) : e->sizes[label];
            positions[label] = outer ? dim_mod(rest, size) : rest;
            rest = dim_div(rest, size);
        }
    }
}

static Value *load_term(const Einsum *e, const Term *term, const Dim *positions)
{
    Index at = index_new(e->b->ctx, term->rank);
    for (int d = 0; d < term->rank; d++) {
        Dim size = value_shape(term->x).at[d], full = joint_size(e, term->axes[d]);
        for (const int *label = e->order; label < e->order + LABELS; label++)
            if (term->axes[d] & only(*label))
                at.at[d] = dim_add(dim_mul(at.at[d], e->sizes[*label]), positions[*label]);
        if (dim_is(size, 1) || term->axes[d] & ellipsis_labels)
            at.at[d] = broadcast_index(SHAPE(size), SHAPE(full), SHAPE(at.at[d])).at[0];
    }
    return load_widened(e->b, term->x, at);
}

/* The term with the axes of `to`, summed over the labels that those lack. */
static Value *arrange(const Einsum *e, const Term *from, const Term *to)
{
    Term summed = {0};
    if (!add_axis_for_each(e, &summed, labels_of(from) & ~labels_of(to)))
        return NULL;
    Dim positions[LABELS] = {0};
    Space y = generate_begin(e->b, shape_of(e, to));
    split_index(e, to, y.index, positions);
    if (!summed.rank)
        return generate_end(e->b, y, load_term(e, from, positions));
    Space sum = reduce_begin(e->b, REDUCE_ADD, shape_of(e, &summed));
    split_index(e, &summed, sum.index, positions);
    return generate_end(e->b, y, reduce_end(e->b, sum, load_term(e, from, positions)));
}

static bool as_matrices(const Einsum *e, Labels batch, Labels rows, Labels columns, Term *term)
{
    return add_axis_for_each(e, term, batch) && add_axis(e, term, rows) &&
           add_axis(e, term, columns);
}

/* A constant belongs on the right, where it is packed in advance. Failing that, the factor with the
 * result's last axis does, so that the product needs no transposing. */
static bool belongs_right(const Term *term, const Term *other, const Term *result)
{
    if (!value_constant(term->x) != !value_constant(other->x))
        return value_constant(term->x) != NULL;
    return result->rank && result->axes[result->rank - 1] & labels_of(term) & ~labels_of(other);
}

/* Replaces `left` by its product with `right`, summed over all but the labels that are `needed`. */
static bool multiply(const Einsum *e, Term *left, const Term *right, Labels needed)
{
    Labels shared = labels_of(left) & labels_of(right), batch = shared & needed;
    Labels rows = labels_of(left) & needed & ~shared, columns = labels_of(right) & needed & ~shared;
    Labels depth = shared & ~needed;
    Term first = {0}, second = {0}, product = {0};
    if (!as_matrices(e, batch, rows, depth, &first) ||
        !as_matrices(e, batch, depth, columns, &second) ||
        !as_matrices(e, batch, rows, columns, &product))
        return false;
    first.x = arrange(e, left, &first);
    second.x = arrange(e, right, &second);
    product.x = apply(e->b, depth ? GRAPH_MATMUL : GRAPH_MUL, VALUES(first.x, second.x), NO_ATTRS);
    *left = product;
    return product.x != NULL;
}

static Einsum einsum_begin(Builder *b, const EinsumOp *op)
{
    Einsum e = {.b = b, .op = op};
    for (int label = 0; label < LABELS; label++)
        e.order[label] = label;
    return e;
}

Value *expand_einsum(Builder *b, const EinsumOp *op)
{
    Einsum e = einsum_begin(b, op);
    int count = op->xs.count;
    Term *terms = ARENA_NEW(b->arena, Term, count), result = {0};
    if (!parse_equation(&e, terms, &result))
        return NULL;
    for (int i = count - 1; i >= 0; i--)
        prefer_order_of(&e, &terms[i]);
    prefer_order_of(&e, &result);
    Labels *needed_after = ARENA_NEW(b->arena, Labels, count);
    needed_after[count - 1] = labels_of(&result);
    for (int i = count - 1; i > 0; i--)
        needed_after[i - 1] = needed_after[i] | labels_of(&terms[i]);
    for (int i = 1; i < count; i++) {
        Term right = terms[i];
        if (belongs_right(&terms[0], &right, &result)) {
            right = terms[0];
            terms[0] = terms[i];
        }
        if (!multiply(&e, &terms[0], &right, needed_after[i]))
            return NULL;
    }
    return apply_cast(b, arrange(&e, &terms[0], &result), value_elem(op->xs.at[0]));
}

AxisLabels *einsum_labels(Builder *b, const Op *op)
{
    EinsumOp fields = {
        .op = op, .xs = op_operands(op, 0, b->arena), .equation = op_string(op, "equation")};
    Einsum e = einsum_begin(b, &fields);
    int count = op->operand_count;
    Term *terms = ARENA_NEW(b->arena, Term, count + 1);
    if (!parse_equation(&e, terms, &terms[count]))
        return NULL;
    AxisLabels *labels = ARENA_NEW(b->arena, AxisLabels, count + 1);
    for (int i = 0; i <= count; i++)
        for (int d = 0; d < terms[i].rank; d++)
            labels[i].at[labels[i].rank++] = __builtin_ctzll(terms[i].axes[d]);
    return labels;
}
