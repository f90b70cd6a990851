// RUN: eval_test
/* Evaluates kernels, given as text, and compares every element with a plain C function. */
#include "dialects/eval/eval.h"

#include "ir/text/parser.h"
#include "ir/verifier.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

typedef struct Fixture {
    Context *ctx;
    Text errors;
} Fixture;

typedef double Expected(const int64_t *index);

static void record(void *user, Severity severity, Loc loc, const char *message)
{
    diag_print("eval_test", severity, loc, message);
    text_add(user, message);
}

/* The element of every argument at a row-major position. */
static double at(int64_t position)
{
    return (double)(position * 7 % 1009 - 500);
}

static const Attr *unaligned_tensor(Context *ctx, const Type *type)
{
    size_t size = (size_t)type_bytes(ctx, type)->number;
    char *bytes = (char *)arena_alloc(&ctx->arena, size + 1) + 1;
    for (int64_t i = 0; i < shape_count(ctx, type->shape)->number; i++)
        scalar_store(type->elem, bytes + i * elem_size(type->elem),
                     scalar_cast(ELEM_F64, (Scalar){.f = at(i)}, type->elem));
    return attr_tensor(ctx, type, blob_borrow(ctx, bytes, size));
}

static Module *parse(Fixture *f, const char *arguments, const char *body)
{
    const char *text = arena_printf(
        &f->ctx->arena, "module {level = \"tile\"} func @f(%s) { %s return %%y }", arguments, body);
    Module *module =
        parse_module(f->ctx, &(Source){"test.gir", text, strlen(text), .first_line = 1});
    assert(module && verify_module(module));
    return module;
}

/* Folds the kernels in turn. The module is gone by the time that a lazy result is read. */
static const Attr *fold(Fixture *f, const char *arguments, const char *body)
{
    Module *module = parse(f, arguments, body);
    Region *region = &module_body(module)->first->regions[0];
    Builder b = builder_before(&module->arena, region->first);
    for (Value *arg = region->args; arg < region->args + region->arg_count; arg++)
        value_replace(arg, build_constant(&b, unaligned_tensor(f->ctx, arg->type)));
    const Attr *result = NULL;
    FOR_OPS(op, region) {
        if (!is_kernel(op))
            continue;
        assert(can_evaluate(op));
        if ((result = evaluate(op)))
            value_replace(op_result(op), build_constant(&b, result));
    }
    module_destroy(module);
    return result;
}

static void expect(const Attr *tensor, Expected *expected, double tolerance)
{
    assert(tensor);
    Elem elem = tensor->type->elem;
    Shape shape = tensor->type->shape;
    const char *bytes = blob_acquire(tensor->blob);
    assert(bytes);
    for (int64_t i = 0; i < shape_count(tensor->blob->ctx, shape)->number; i++) {
        int64_t index[MAX_RANK], rest = i;
        for (int d = shape.rank - 1; d >= 0; rest /= shape.at[d--]->number)
            index[d] = rest % shape.at[d]->number;
        Scalar found = scalar_load(elem, bytes + (tensor->splat ? 0 : i * elem_size(elem)));
        assert(fabs(scalar_cast(elem, found, ELEM_F64).f - expected(index)) <= tolerance);
    }
    blob_release(tensor->blob);
}

static double transposed(const int64_t *i)
{
    return at(i[1] * 37 + i[0]);
}

static double scaled(const int64_t *i)
{
    return at(((i[0] * 33 + i[1]) * 3 + i[2]) * 3 + i[3]) * at(i[0]);
}

static double packed(const int64_t *i)
{
    int64_t channel = i[0] * 8 + i[3];
    return channel < 29 ? at((channel * 40 + i[2]) * 9 + i[1]) : 0;
}

static double banded(const int64_t *i)
{
    return i[0] >= 3 && i[0] < 200 && i[0] % 5 >= 2 ? at((199 - i[0]) / 2) : (double)i[0];
}

static void test_movement(Fixture *f)
{
    const Attr *y = fold(f, "%x: f16[301, 37]",
                         "%y = tile.generate : f16[37, 301; order 1, 0] [i < 37, j < 301] {"
                         "  %a = tile.load(%x) {at = [j, i]} : f16 yield %a }");
    assert(y->blob->depth == 1 && type_is_row_major(y->type));
    expect(y, transposed, 0);

    expect(fold(f, "%w: f32[20, 33, 3, 3], %k: f32[20]",
                "%y = tile.generate : f32[20, 33, 3, 3] [m < 20, c < 33, h < 3, v < 3] {"
                "  %a = tile.load(%w) {at = [m, c, h, v]} : f32"
                "  %b = tile.load(%k) {at = [m]} : f32"
                "  %c = arith.mul(%a, %b) : f32 yield %c }"),
           scaled, 0);

    y = fold(f, "%w: f32[29, 40, 3, 3]",
             "%y = tile.generate : f32[4, 9, 40, 8] [p < 4, t < 9, c < 40, j < 8] {"
             "  %e = tile.if {conditions = [28 - 8 * p - j]} : f32"
             "    { %a = tile.load(%w) {at = [8 * p + j, c, t / 3, t % 3]} : f32 yield %a }"
             "    { %z = arith.constant {value = 0.0} : f32 yield %z }"
             "  yield %e }");
    assert(y->blob->depth == 1);
    expect(y, packed, 0);

    y = fold(f, "%x: i64[99]",
             "%y = tile.generate : i64[300] [i < 300] {"
             "  %e = tile.if {conditions = [i - 3, 199 - i, i % 5 - 2]} : i64"
             "    { %a = tile.load(%x) {at = [(199 - i) / 2]} : i64 yield %a }"
             "    { %n = arith.index {value = i} : i64 yield %n }"
             "  yield %e }");
    assert(!y->blob->depth);
    expect(y, banded, 0);
}

static double running_sum(const int64_t *i)
{
    return i[0] < 0 ? 0 : at(i[0]) + running_sum((int64_t[]){i[0] - 1});
}

static double gathered(const int64_t *i)
{
    return at((int64_t)fabs(at(i[0])) * 50 + i[1]) + at((int64_t)fabs(at(i[1])) * 50 + i[0]);
}

static void test_regions(Fixture *f)
{
    expect(fold(f, "%x: i32[200]",
                "%y = tile.generate : i32[200] [i < 200] {"
                "  %s = tile.reduce {kind = \"add\"} : i32 [k < 200] {"
                "    %e = tile.if {conditions = [i - k]} : i32"
                "      { %a = tile.load(%x) {at = [k]} : i32 yield %a }"
                "      { %z = arith.constant {value = 0} : i32 yield %z }"
                "    yield %e }"
                "  yield %s }"),
           running_sum, 0);

    /* One lookup is the same all along the row, and the other is not. */
    expect(fold(f, "%x: f32[501, 50], %n: i64[50]",
                "%y = tile.generate : f32[50, 50] [i < 50, j < 50] {"
                "  %a = tile.load(%n) {at = [i]} : i64 %p = arith.abs(%a) : i64"
                "  %b = tile.load(%n) {at = [j]} : i64 %q = arith.abs(%b) : i64"
                "  %u = tile.lookup(%p) : f32 [k < 501] {"
                "    %e = tile.load(%x) {at = [k, j]} : f32 yield %e }"
                "  %v = tile.lookup(%q) : f32 [l < 501] {"
                "    %g = tile.load(%x) {at = [l, i]} : f32 yield %g }"
                "  %s = arith.add(%u, %v) : f32 yield %s }"),
           gathered, 0);
}

static double product(const int64_t *i)
{
    double sum = 0;
    for (int k = 0; k < 5; k++)
        sum += at(i[0] * 5 + k) * at(k * 7 + i[1]);
    return -sum;
}

static double convolved(const int64_t *i)
{
    double sum = 0;
    for (int c = 0; c < 2; c++) {
        for (int tap = 0; tap < 3; tap++) {
            int64_t position = i[2] * 2 + tap * 3 - 2, channel = i[1] / 3 * 2 + c;
            if (position >= 0 && position < 11)
                sum += at(channel * 11 + position) * at((i[1] * 2 + c) * 3 + tap);
        }
    }
    return sum;
}

/* Row s sees the keys before s, so the first row sees none. */
static double attended(const int64_t *i)
{
    double sum = 0, total = 0;
    for (int t = 0; t < i[0]; t++) {
        double score = at(i[0] * 2) * at(t * 2) + at(i[0] * 2 + 1) * at(t * 2 + 1);
        total += exp(score / 4096);
        sum += exp(score / 4096) * at(t * 3 + i[1]);
    }
    return i[0] ? sum / total : 0;
}

static void test_anchors(Fixture *f)
{
    expect(fold(f, "%a: f32[3, 5], %b: f32[5, 7]",
                "%y = tile.contract : f32[3, 7]"
                "  [m < 3, k < 5] { %e = tile.load(%a) {at = [m, k]} : f32 yield %e }"
                "  [k < 5, n < 7] { %g = tile.load(%b) {at = [k, n]} : f32 yield %g }"
                "  [m < 3, n < 7] (%s: f32) { %r = arith.neg(%s) : f32 yield %r }"),
           product, 0);
    expect(fold(f, "%x: i32[4, 11], %w: i32[6, 2, 3]",
                "%y = tile.conv {strides = [2], dilations = [3], pads = [2], groups = 2}"
                "  : i32[1, 6, 5]"
                "  [n < 1, c < 4, p < 11] { %e = tile.load(%x) {at = [c, p]} : i32 yield %e }"
                "  [m < 6, c < 2, t < 3] { %g = tile.load(%w) {at = [m, c, t]} : i32 yield %g }"
                "  [n < 1, m < 6, p < 5] (%s: i32) { yield %s }"),
           convolved, 0);
    expect(fold(f, "%q: f64[4, 2], %k: f64[5, 2], %v: f64[5, 3]",
                "%y = tile.attention {zero_nan_rows = 1} : f64[4, 3]"
                "  [s < 4, d < 2] { %a = tile.load(%q) {at = [s, d]} : f64 yield %a }"
                "  [t < 5, d < 2] { %b = tile.load(%k) {at = [t, d]} : f64 yield %b }"
                "  [t < 5, e < 3] { %c = tile.load(%v) {at = [t, e]} : f64 yield %c }"
                "  [s < 4, t < 5] (%p: f64) {"
                "    %m = tile.if {conditions = [s - t - 1]} : f64"
                "      { %n = arith.constant {value = 4096.0} : f64"
                "        %r = arith.div(%p, %n) : f64 yield %r }"
                "      { %z = arith.constant {value = -inf} : f64 yield %z }"
                "    yield %m }"
                "  [s < 4, e < 3] (%o: f64) { yield %o }"),
           attended, 1e-9);
}

static Scalar binary(Fixture *f, const char *name, const char *type, const char *a, const char *b)
{
    const char *body = arena_printf(&f->ctx->arena,
                                    "%%y = tile.generate : %s[] {"
                                    "  %%a = arith.constant {value = %s} : %s"
                                    "  %%b = arith.constant {value = %s} : %s"
                                    "  %%c = arith.%s(%%a, %%b) : %s yield %%c }",
                                    type, a, type, b, type, name, type);
    return attr_tensor_element(fold(f, "", body), 0);
}

static void test_arithmetic(Fixture *f)
{
    assert(binary(f, "add", "i8", "127", "1").i == -128);
    assert(binary(f, "div", "i32", "-7", "2").i == -3 &&
           binary(f, "rem", "i32", "-7", "2").i == -1);
    assert(binary(f, "div", "i32", "7", "0").i == 0 && binary(f, "rem", "i32", "7", "0").i == 0);
    assert(binary(f, "div", "i64", "-9223372036854775807 - 1", "-1").i == INT64_MIN);
    assert(binary(f, "div", "u64", "-1", "2").i == INT64_MAX);
    assert(binary(f, "shl", "u8", "3", "15").i == 128 &&
           binary(f, "shr", "i8", "-8", "10").i == -2);
    assert(binary(f, "pow", "i32", "-3", "3").i == -27 &&
           binary(f, "pow", "i32", "2", "-1").i == 0);
    assert(binary(f, "add", "f16", "2048.0", "1.0").f == 2048);
    assert(binary(f, "div", "f32", "1.0", "3.0").f == 1.0F / 3);
    assert(isnan(binary(f, "max", "f32", "nan", "1.0").f));
    assert(binary(f, "max", "f32", "1.0", "nan").f == 1);
}

static double unchanged(const int64_t *i)
{
    return at(i[0]);
}

static void test_storage(Fixture *f)
{
    const Attr *y = fold(f, "",
                         "%x = constant {value = splat<f32[1000000], 3.0>} : f32[1000000]"
                         "%y = tile.generate : f32[1000000, 1000000] [i < 1000000, j < 1000000] {"
                         "  %a = tile.load(%x) {at = [j]} : f32"
                         "  %b = arith.mul(%a, %a) : f32 yield %b }");
    assert(y->splat && attr_tensor_element(y, 0).f == 9);

    y = fold(
        f, "%x: f32[0]",
        "%y = tile.generate : f32[0] [i < 0] { %a = tile.load(%x) {at = [i]} : f32 yield %a }");
    assert(!y->blob->size);

    Text chain = {0};
    for (int link = 1; link <= 20; link++)
        text_printf(&chain,
                    "%%y%.0d = tile.generate : f32[5000] [i < 5000] {"
                    "  %%a = tile.load(%%y%d) {at = [4999 - i]} : f32 yield %%a }",
                    20 - link, 21 - link);
    y = fold(f, "%y20: f32[5000]", text_finish(&chain, &f->ctx->arena));
    assert(y->blob->depth < 10);
    expect(y, unchanged, 0);
}

static void test_refusals(Fixture *f)
{
    assert(!fold(f, "%x: f32[3, 4]",
                 "%y = tile.generate : f32[4] [i < 4] {"
                 "  %a = tile.load(%x) {at = [0, i + 1]} : f32 yield %a }"));
    assert(strstr(text_string(&f->errors), "index 4 is outside [0, 4)"));
    assert(!fold(f, "%x: i64[5000]",
                 "%y = tile.generate : i64[5000] [i < 5000] {"
                 "  %a = tile.load(%x) {at = [i]} : i64"
                 "  %b = arith.check(%a) {limit = 9, message = \"no such row\"} : i64 yield %b }"));
    assert(strstr(text_string(&f->errors), "no such row"));

    Module *module = parse(f, "%x: f32[N]",
                           "%u = tile.generate : f32[] {"
                           "  %a = tile.load(%x) {at = [0]} : f32 yield %a }"
                           "%y = tile.generate : i64[] {"
                           "  %n = arith.index {value = N} : i64 yield %n }");
    FOR_OPS(op, &module_body(module)->first->regions[0])
        assert(!can_evaluate(op));
    module_destroy(module);
}

int main(void)
{
    Fixture f = {.ctx = context_create()};
    f.ctx->diag = (Diag){.handler = record, .user = &f.errors};
    registry_add_dialect(f.ctx, &arith_dialect);
    registry_add_dialect(f.ctx, &tile_dialect);
    test_movement(&f);
    test_regions(&f);
    test_anchors(&f);
    test_arithmetic(&f);
    test_storage(&f);
    test_refusals(&f);
    text_release(&f.errors);
    context_destroy(f.ctx);
    return 0;
}
