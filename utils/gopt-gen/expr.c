/* Writes expressions as static arrays, one for each list of children. */
#include "emit.h"

#include <ctype.h>
#include <inttypes.h>

const char *c_string(Emitter *out, const char *string)
{
    if (!string)
        return "NULL";
    Text text = {0};
    text_add(&text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_printf(&text, isprint(*c) && !strchr("\"\\?", *c) ? "%c" : "\\%03o", *c);
    text_add(&text, "\"");
    return text_finish(&text, out->arena);
}

/* A float is written by its bits, which serves for the infinities too. */
const char *c_scalar(Emitter *out, Scalar number)
{
    return arena_printf(out->arena, "{(int64_t)%#" PRIx64 "U}", (uint64_t)number.i);
}

const char *c_exprs(Emitter *out, const Expr *exprs, int count)
{
    if (!count)
        return "NULL";
    const char *name = map_get(&out->arrays, exprs);
    if (name)
        return name;
    Text rows = {0};
    for (const Expr *e = exprs; e < exprs + count; e++)
        text_printf(&rows, "    {%d, %d, {%d, %d, NULL, NULL}, %s, %s, %d, %s},\n", e->kind, e->id,
                    e->place.line, e->place.column, c_string(out, e->name),
                    c_scalar(out, e->number), e->count, c_exprs(out, e->at, e->count));
    name = arena_printf(out->arena, "exprs_%zu", out->arrays.count);
    map_put(&out->arrays, exprs, name);
    text_printf(&out->source, "static const Expr %s[] = {\n%s};\n", name, text_string(&rows));
    text_release(&rows);
    return name;
}
