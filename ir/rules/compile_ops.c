/* Turns the declarations of an op table into descriptors. */
#include "ir/rules/compile.h"

#include "ir/rules/resolve.h"

#include <ctype.h>
#include <strings.h>

enum { LARGEST_NUMBER = 1 << 20 }; /* of a code, an opset or a count of regions */
enum { MOST_ADDED_OPS = 4096, DEEPEST_DEFINITION = 64 };
enum { FIRST_ADDED_CODE = 2 * LARGEST_NUMBER };

typedef struct Keyword {
    const char *text;
    unsigned value;
} Keyword;

static const Keyword traits[] = {
    {"effect", TRAIT_EFFECT},
    {"stateful", TRAIT_STATEFUL},
    {"terminator", TRAIT_TERMINATOR},
    {"isolated", TRAIT_ISOLATED},
    {"commutative", TRAIT_COMMUTATIVE},
    {"pointwise", TRAIT_POINTWISE},
    {"movement", TRAIT_MOVEMENT},
    {"anchor", TRAIT_ANCHOR},
    {"dear", TRAIT_DEAR},
    {0},
};

static const Keyword forms[] = {
    {"any", FORM_ANY},
    {"int", FORM_INT},
    {"float", FORM_FLOAT},
    {"string", FORM_STRING},
    {"ints", FORM_INTS},
    {"axis", FORM_AXIS},
    {"axes", FORM_AXES},
    {"elem", FORM_ELEM},
    {"dim", FORM_DIM},
    {"dims", FORM_DIMS},
    {"tensor", FORM_TENSOR},
    {"dict", FORM_DICT},
    {0},
};

static const Keyword classes[] = {
    {"any", ELEMS_ANY},       {"float", ELEMS_FLOAT},       {"integer", ELEMS_INTEGER},
    {"signed", ELEMS_SIGNED}, {"unsigned", ELEMS_UNSIGNED}, {"numeric", ELEMS_NUMERIC},
    {"float8", ELEMS_FLOAT8}, {"narrow", ELEMS_NARROW},     {0},
};

/* Adds the keyword's value to `*bits`. */
static bool look_up(const SourceFile *file, const char *what, const Keyword *keywords, Word word,
                    unsigned *bits)
{
    for (const Keyword *keyword = keywords; keyword->text; keyword++) {
        if (!strcmp(keyword->text, word.text)) {
            *bits |= keyword->value;
            return true;
        }
    }
    Text known = {0};
    NearestName nearest = {.typed = word.text};
    for (const Keyword *keyword = keywords; keyword->text; keyword++) {
        text_printf(&known, "%s%s", known.length ? ", " : "", keyword->text);
        nearest_name_offer(&nearest, keyword->text);
    }
    return source_unknown(file, word.place, &nearest, "'%s' is not %s: %s", word.text, what,
                          text_finish(&known, file->arena));
}

static bool compile_types(const SourceFile *file, Words types, ElemSet *elems)
{
    for (int i = 0; i < types.count; i++) {
        Elem elem = elem_from_name(types.at[i].text);
        if (elem)
            *elems |= 1U << elem;
        else if (!look_up(file, "an element type or a class", classes, types.at[i], elems))
            return false;
    }
    return true;
}

static bool compile_port(const SourceFile *file, const OpSyntax *op, const PortSyntax *port,
                         PortDef *def)
{
    *def = (PortDef){.name = port->name.text, .arity = port->arity};
    if (port->types.count != 1 || !isupper((unsigned char)port->types.at[0].text[0]))
        return compile_types(file, port->types, &def->elems);
    Word variable = port->types.at[0];
    for (int i = 0; i < op->constraints.count; i++) {
        if (!strcmp(op->constraints.at[i].variable.text, variable.text)) {
            def->variable = i + 1;
            return compile_types(file, op->constraints.at[i].types, &def->elems);
        }
    }
    return source_error(file, variable.place, "'%s' needs a constraint, such as 'where %s: any'",
                        variable.text, variable.text);
}

static const PortDef *compile_ports(const SourceFile *file, const OpSyntax *op, PortList ports)
{
    PortDef *defs = ARENA_NEW(file->arena, PortDef, ports.count);
    bool ok = true;
    for (int i = 0; ok && i < ports.count; i++) {
        Word name = ports.at[i].name;
        ok = compile_port(file, op, &ports.at[i], &defs[i]);
        if (ok && defs[i].arity == ARITY_VARIADIC && i != ports.count - 1)
            ok = source_error(file, name.place, "'%s' is variadic, so it must be last", name.text);
        for (int j = 0; ok && j < i; j++)
            if (!strcmp(defs[j].name, name.text))
                ok = source_error(file, name.place, "'%s' is declared twice", name.text);
    }
    return ok ? defs : NULL;
}

static bool compile_default(const SourceFile *file, const Expr *value, AttrDef *def)
{
    bool integral = def->form == FORM_INT || def->form == FORM_AXIS || def->form == FORM_ELEM ||
                    def->form == FORM_DIM;
    if ((integral && value->kind == EXPR_INT) ||
        (def->form == FORM_FLOAT && value->kind == EXPR_FLOAT))
        def->default_number = value->number;
    else if (def->form == FORM_FLOAT && value->kind == EXPR_INT)
        def->default_number.f = (double)value->number.i;
    else if (def->form == FORM_STRING && value->kind == EXPR_STRING)
        def->default_string = value->name;
    else if (def->form == FORM_ELEM && value->kind == EXPR_VARIABLE && elem_from_name(value->name))
        def->default_number.i = elem_from_name(value->name);
    else
        return source_error(file, value->place,
                            "the default of '%s' must be a number or a string that fits its form",
                            def->name);
    return true;
}

static const AttrDef *compile_attrs(const SourceFile *file, AttrList attrs)
{
    AttrDef *defs = ARENA_NEW(file->arena, AttrDef, attrs.count);
    bool ok = true;
    for (int i = 0; ok && i < attrs.count; i++) {
        const AttrSyntax *attr = &attrs.at[i];
        unsigned form = 0;
        ok = look_up(file, "a form of attribute", forms, attr->form, &form);
        defs[i] = (AttrDef){.name = attr->name.text, .form = form, .presence = attr->presence};
        if (ok && attr->presence == PRESENCE_DEFAULT)
            ok = compile_default(file, &attr->default_value, &defs[i]);
        for (int j = 0; ok && j < i; j++)
            if (!strcmp(defs[j].name, defs[i].name))
                ok = source_error(file, attr->name.place, "'%s' is declared twice", defs[i].name);
    }
    return ok ? defs : NULL;
}

static bool may_be_refused(const OpDef *def, const char *name)
{
    for (int i = 0; i < def->operand_count + def->result_count; i++) {
        const PortDef *port =
            i < def->operand_count ? &def->operands[i] : &def->results[i - def->operand_count];
        if (!strcmp(port->name, name))
            return port->arity == ARITY_OPTIONAL;
    }
    return op_def_attr(def, name) && op_def_attr(def, name)->presence != PRESENCE_REQUIRED;
}

static bool compile_refused(const SourceFile *file, Words words, OpDef *def)
{
    const char **names = ARENA_NEW(file->arena, const char *, words.count + 1);
    for (int i = 0; i < words.count; i++) {
        names[i] = words.at[i].text;
        if (!may_be_refused(def, names[i]))
            return source_error(file, words.at[i].place,
                                "'%s' is not an operand, result or attribute that may be omitted",
                                names[i]);
    }
    def->refused = words.count ? names : NULL;
    return true;
}

static bool compile_op(const SourceFile *file, int number, OpDef *def)
{
    const OpSyntax *op = &file->ops.at[number];
    /* Case is ignored, as it is in the generated enum. */
    for (int i = 0; i < number; i++)
        if (!strcasecmp(file->ops.at[i].name.text, op->name.text))
            return source_error(file, op->name.place, "'%s' is already declared on line %d of %s",
                                op->name.text, file->ops.at[i].name.place.line,
                                basename(file->ops.at[i].name.place.path));
    if (op->since > LARGEST_NUMBER || op->regions > LARGEST_NUMBER)
        return source_error(file, op->name.place, "'since' and 'regions' must be at most %d",
                            LARGEST_NUMBER);
    *def = (OpDef){.dialect = file->dialect.text,
                   .name = op->name.text,
                   .summary = op->summary,
                   .code = (int)file->first_code + number,
                   .since = (int)op->since,
                   .domain = op->domain,
                   .file_name = op->file_name,
                   .body = op->body ? ARENA_NEW(file->arena, OpBody, 1) : NULL,
                   .operand_count = op->operands.count,
                   .result_count = op->results.count,
                   .attr_count = op->attrs.count,
                   .region_count = (int)op->regions};
    for (int i = 0; i < op->traits.count; i++)
        if (!look_up(file, "a trait", traits, op->traits.at[i], &def->traits))
            return false;
    return (def->operands = compile_ports(file, op, op->operands)) &&
           (def->results = compile_ports(file, op, op->results)) &&
           (def->attrs = compile_attrs(file, op->attrs)) && compile_refused(file, op->refused, def);
}

/* Where an operand and an attribute share a name, the attribute hides the operand. */
static bool compile_body(const SourceFile *file, const OpTable *table, const Expr *body, OpDef *def)
{
    Resolver r = {.file = file, .ops = table, .scalar = def->traits & TRAIT_POINTWISE};
    for (int i = 0; i < def->operand_count; i++)
        resolver_declare(&r, def->operands[i].name, body->place);
    for (int i = 0; i < def->attr_count; i++)
        resolver_declare(&r, def->attrs[i].name, body->place);
    Expr *expr = ARENA_NEW(file->arena, Expr, 1);
    if (!resolve_expression(&r, body, expr))
        return false;
    def->body = arena_copy(file->arena, &(OpBody){expr, r.slot_count}, sizeof(OpBody));
    return true;
}

typedef struct Unfolding {
    const SourceFile *file;
    const OpTable *table;
    const OpDef *def;
    bool *is_open; /* for each operation, whether its body is being walked */
    int terms, depth;
} Unfolding;

static bool unfold_body(Unfolding *u, const OpDef *def);

static bool unfold(Unfolding *u, const Expr *expr)
{
    if (++u->terms > MOST_TERMS)
        return source_error(u->file, u->def->body->expr->place,
                            "with the operators that it uses written out, %s has over %d terms",
                            u->def->name, MOST_TERMS);
    int callee = expr->id - u->table->ops[0].code;
    if ((expr->kind == EXPR_OP || expr->kind == EXPR_FOLD) && callee >= 0) {
        if (u->is_open[callee])
            return source_error(u->file, expr->place, "%s is defined in terms of itself",
                                u->table->ops[callee].name);
        if (u->depth > DEEPEST_DEFINITION)
            return source_error(u->file, u->def->body->expr->place,
                                "the definitions that %s uses are nested over %d deep",
                                u->def->name, DEEPEST_DEFINITION);
        if (!unfold_body(u, &u->table->ops[callee]))
            return false;
    }
    for (int i = 0; i < expr->count; i++)
        if (!unfold(u, &expr->at[i]))
            return false;
    return true;
}

/* Checks that it comes to an end, and soon. */
static bool unfold_body(Unfolding *u, const OpDef *def)
{
    u->is_open[def - u->table->ops] = true;
    u->depth++;
    bool fine = !def->body || unfold(u, def->body->expr);
    u->depth--;
    u->is_open[def - u->table->ops] = false;
    return fine;
}

static bool is_op_table(const SourceFile *file)
{
    if (!file->dialect.text || !file->ops.count)
        return source_error(file, (Place){.line = 1, .column = 1},
                            "an op table needs a line 'dialect NAME = CODE;' and an operation");
    if (file->first_code > LARGEST_NUMBER)
        return source_error(file, file->dialect.place, "the first code must be at most %d",
                            LARGEST_NUMBER);
    if (file->rules.count)
        return source_error(file, file->rules.at[0].name.place, "an op table cannot hold rules");
    return true;
}

static const OpTable *compile_table(const SourceFile *file)
{
    OpDef *defs = ARENA_NEW(file->arena, OpDef, file->ops.count);
    OpTable *table = ARENA_NEW(file->arena, OpTable, 1);
    *table = (OpTable){file->dialect.text, file->ops.count, defs};
    for (int i = 0; i < table->count; i++)
        if (!compile_op(file, i, &defs[i]))
            return NULL;
    for (int i = 0; i < table->count; i++)
        if (file->ops.at[i].body && !compile_body(file, table, file->ops.at[i].body, &defs[i]))
            return NULL;
    bool *is_open = ARENA_NEW(file->arena, bool, table->count);
    for (int i = 0; i < table->count; i++)
        if (!unfold_body(&(Unfolding){file, table, &defs[i], .is_open = is_open}, &defs[i]))
            return NULL;
    return table;
}

const OpTable *compile_op_table(const SourceFile *file)
{
    return is_op_table(file) ? compile_table(file) : NULL;
}

/* Operators that are loaded */

static bool is_same_in_files(const OpDef *a, const OpDef *b)
{
    const char *domain = b->since ? DEFAULT_DOMAIN : b->domain;
    return a->domain && domain && !strcmp(a->domain, domain) &&
           !strcmp(op_def_file_name(a), op_def_file_name(b));
}

static bool refuse_namesake(const SourceFile *file, Place place, const OpDef *def,
                            const OpDef *others, int count)
{
    for (const OpDef *other = others; other < others + count; other++) {
        if (is_same_in_files(def, other))
            return source_error(file, place, "%s of the domain %s is defined already",
                                op_def_file_name(def), def->domain);
        if (!strcmp(def->name, other->name))
            return source_error(file, place,
                                "there is a built-in operator %s; choose another name, and give "
                                "the one that models use as in 'domain \"com.example\" as \"%s\"'",
                                def->name, def->name);
    }
    return true;
}

/* What the passes take for granted of a row in the built-in table. */
static const char *unmet_need(const OpSyntax *syntax, const OpDef *def)
{
    bool has_first = def->operand_count && def->operands[0].arity != ARITY_OPTIONAL;
    if (!isupper((unsigned char)def->name[0]))
        return "a name that starts with a capital";
    if (!syntax->body)
        return "an expression that defines it, since a file cannot bring C";
    if (def->region_count || def->traits & ~(unsigned)(TRAIT_POINTWISE | TRAIT_COMMUTATIVE))
        return "to do without regions, and without traits other than pointwise and commutative";
    if (!def->result_count || def->results[0].arity != ARITY_ONE)
        return "a result that is always there, such as '-> (y)'";
    if (def->traits & TRAIT_POINTWISE && (!has_first || def->result_count != 1))
        return "a first operand that is always there, and one result, to be pointwise";
    for (int i = 0; i < def->attr_count; i++)
        if (!has_first && (def->attrs[i].form == FORM_AXIS || def->attrs[i].form == FORM_AXES))
            return "a first operand that is always there, for its axes to refer to";
    return NULL;
}

/* Passes merge and fold a loaded operator as if it were pure. */
static bool refuse_state(const SourceFile *file, const OpDef *def, const Expr *expr)
{
    const OpTable *others = file->extends;
    int number =
        expr->kind == EXPR_OP || expr->kind == EXPR_FOLD ? expr->id - others->ops->code : -1;
    if (number >= 0 && number < others->count &&
        others->ops[number].traits & (TRAIT_STATEFUL | TRAIT_EFFECT))
        return source_error(file, expr->place,
                            "%s may give another result each time, so it cannot define %s",
                            others->ops[number].name, def->name);
    for (int i = 0; i < expr->count; i++)
        if (!refuse_state(file, def, &expr->at[i]))
            return false;
    return true;
}

/* gopt has no schema for such an operator, so `since` says only that it is ONNX's. */
const OpTable *compile_added_ops(SourceFile *file)
{
    if (file->ops.count > MOST_ADDED_OPS) {
        source_error(file, file->ops.at[MOST_ADDED_OPS].name.place,
                     "the loaded files define over %d operators", MOST_ADDED_OPS);
        return NULL;
    }
    file->dialect.text = file->extends->dialect;
    file->first_code = FIRST_ADDED_CODE;
    for (int i = 0; i < file->ops.count; i++) {
        OpSyntax *op = &file->ops.at[i];
        if (op->domain ? !*op->domain : op->since != 0)
            op->domain = DEFAULT_DOMAIN;
        op->since = 0;
        op->file_name = op->file_name ? op->file_name : op->name.text;
    }
    const OpTable *table = compile_table(file);
    for (int i = 0; table && i < table->count; i++) {
        const OpDef *def = &table->ops[i];
        Place place = file->ops.at[i].name.place;
        const char *need = unmet_need(&file->ops.at[i], def);
        if (need)
            source_error(file, place, "%s needs %s", def->name, need);
        if (need || !refuse_state(file, def, def->body->expr) ||
            !refuse_namesake(file, place, def, table->ops, i) ||
            !refuse_namesake(file, place, def, file->extends->ops, file->extends->count))
            return NULL;
    }
    return table;
}
