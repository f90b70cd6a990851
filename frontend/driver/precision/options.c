/* Reads the flags' values, and checks how they go together. */
#include "frontend/driver/options.h"

#include "frontend/driver/precision/plan.h"
#include "runtime/cli/flags.h"

#include <inttypes.h>
#include <regex.h>

const char *precision_name(Precision precision)
{
    static const char *const names[] = {"f32", "f32", "tf32", "f16", "bf16", "int8"};
    return names[precision];
}

bool precision_read_type(const char *text, Precision *precision, ErrorText *error)
{
    for (*precision = PRECISION_F32; *precision <= PRECISION_INT8; ++*precision)
        if (!strcmp(text, precision_name(*precision)))
            return true;
    return error_text_set(
        error, "-precision: found \"%s\", but expected f32, tf32, f16, bf16 or int8", text);
}

bool precision_read_ranges(PrecisionOptions *options, const char *text, ErrorText *error)
{
    static const char *const names[] = {[RANGES_MINMAX] = "minmax", "percentile", "entropy"};
    size_t length = strcspn(text, ":");
    options->ranges = RANGES_DEFAULT;
    options->percentile = 99.999;
    for (int i = RANGES_MINMAX; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && !strncmp(text, names[i], length))
            options->ranges = (RangeMethod)i;
    bool fine = options->ranges != RANGES_DEFAULT;
    if (fine && text[length])
        fine = options->ranges == RANGES_PERCENTILE &&
               cli_parse_nonnegative("ranges", text + length + 1, &options->percentile, error) &&
               options->percentile > 50 && options->percentile <= 100;
    return fine || error_text_set(error,
                                  "-ranges: found '%s', but expected minmax, entropy, percentile, "
                                  "or percentile:P with P above 50 and at most 100",
                                  text);
}

bool precision_read_kept(PrecisionOptions *options, const char *text, Arena *arena,
                         ErrorText *error)
{
    regex_t pattern;
    int status = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB);
    if (status) {
        char reason[128];
        regerror(status, &pattern, reason, sizeof reason);
        return error_text_set(error, "-keep-precision: '%s' is no regular expression: %s", text,
                              reason);
    }
    regfree(&pattern);
    VEC_PUSH(arena, &options->kept, text);
    return true;
}

static bool check_file_flags(const CompileOptions *all, ErrorText *error)
{
    Precision precision = all->pass.precision;
    if (all->opset && all->opset < FIRST_NARROW_OPSET &&
        (precision == PRECISION_INT8 || precision == PRECISION_BF16))
        return error_text_set(error, "-precision=%s needs -opset=%d or later, but found %" PRId64,
                              precision_name(precision), FIRST_NARROW_OPSET, all->opset);
    return all->targets.count <= 1 ||
           error_text_set(error, "-target: an ONNX file is quantized for just one target");
}

bool precision_check_flags(const CompileOptions *all, ErrorText *error)
{
    const PrecisionOptions *own = &all->precision;
    bool is_int8 = all->pass.precision == PRECISION_INT8;
    bool steers = own->samples || own->has_budget || own->kept.count || own->metric;
    if (steers && all->pass.precision < PRECISION_F16 && !all->pass.weights.elem)
        return error_text_set(error,
                              "-calibrate, -max-error, -keep-precision and -metric need "
                              "something to narrow: -precision=int8, f16 or bf16, or -weights");
    if (own->ranges && !is_int8)
        return error_text_set(error, "-ranges is for -precision=int8");
    if (own->metric && !own->has_budget)
        return error_text_set(error, "-metric needs -max-error, the share of the float model's "
                                     "score that may be lost");
    if (own->metric && !own->metric[strspn(own->metric, " \t\n")])
        return error_text_set(error, "-metric: found nothing, but expected a command");
    if ((is_int8 || own->has_budget) && !own->samples)
        return error_text_set(error, "%s needs sample inputs; name their folder with -calibrate",
                              is_int8 ? "-precision=int8" : "-max-error");
    if ((is_int8 || steers) && all->has_passes)
        return error_text_set(error, "-passes runs nothing but its passes, so it cannot calibrate "
                                     "or keep layers; -emit=graph prints the narrowed model");
    return all->product != PRODUCT_ONNX || check_file_flags(all, error);
}
