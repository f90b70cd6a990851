/* The table of flags, and the reading of their values. */
#include "frontend/driver/command_line.h"

#include "common/nearest.h"
#include "frontend/driver/outputs.h"
#include "frontend/driver/pipeline.h"
#include "frontend/driver/profiles/ranges.h"
#include "frontend/driver/remarks.h"
#include "frontend/driver/states.h"
#include "frontend/driver/tune/tune.h"
#include "frontend/driver/weights.h"
#include "frontend/onnx/opsets.h"
#include "runtime/cli/flags.h"

typedef enum Flag {
    FLAG_OUTPUT,
    FLAG_EMIT,
    FLAG_ASSEMBLY,
    FLAG_EMIT_LLVM,
    FLAG_OBJECT,
    FLAG_O0,
    FLAG_O1,
    FLAG_O2,
    FLAG_O3,
    FLAG_OFAST,
    FLAG_OS,
    FLAG_TARGET,
    FLAG_HOST,
    FLAG_PRECISION,
    FLAG_WEIGHTS,
    FLAG_CALIBRATE,
    FLAG_RANGES,
    FLAG_MAX_ERROR,
    FLAG_KEEP_PRECISION,
    FLAG_METRIC,
    FLAG_NO_FALLBACK,
    FLAG_MAX_MEMORY,
    FLAG_TUNE,
    FLAG_TACTICS,
    FLAG_WORKSPACE,
    FLAG_FOLD_LIMIT,
    FLAG_DIM,
    FLAG_SHAPE,
    FLAG_SHAPE_PROFILE,
    FLAG_BIND,
    FLAG_MUTABLE_INITIALIZERS,
    FLAG_CUT_INPUTS,
    FLAG_CUT_OUTPUTS,
    FLAG_STATE,
    FLAG_OPSET,
    FLAG_AVOID_OPS,
    FLAG_EXTERNAL_DATA,
    FLAG_REPORT,
    FLAG_STRIP,
    FLAG_TEST_VECTOR,
    FLAG_VERIFY,
    FLAG_RTOL,
    FLAG_ATOL,
    FLAG_PASSES,
    FLAG_LIST_PASSES,
    FLAG_PRINT_BEFORE,
    FLAG_PRINT_AFTER,
    FLAG_PRINT_AFTER_ALL,
    FLAG_PRINT_LOCATIONS,
    FLAG_TIME_PASSES,
    FLAG_STATS,
    FLAG_RPASS,
    FLAG_RPASS_MISSED,
    FLAG_VERIFY_EACH,
    FLAG_VERIFY_DIAGNOSTICS,
    FLAG_SPLIT_INPUT_FILE,
    FLAG_PLUGIN,
    FLAG_RULES,
    FLAG_DISABLE,
    FLAG_ENABLE,
    FLAG_REWRITE_LIMIT,
    FLAG_LIST_RULES,
    FLAG_CHECK_RULES,
    FLAG_HELP,
    FLAG_SHORT_HELP,
    FLAG_VERSION,
} Flag;

static const CliFlag flags[] = {
    [FLAG_OUTPUT] = {"o", "FILE",
                     .help = "Write .gopt (an engine), .onnx, .o, .gir, .ll, .s or .ptx"},
    [FLAG_EMIT] = {"emit", "STAGE", .help = "Stop at graph, tile, loop, llvm or asm, and print"},
    [FLAG_ASSEMBLY] = {"S", .help = "The same as -emit=asm"},
    [FLAG_EMIT_LLVM] = {"emit-llvm", .help = "The same as -emit=llvm"},
    [FLAG_OBJECT] = {"c", .help = "Write an object and a header, which need no runtime"},
    [FLAG_O0] = {"O0", .help = "No optional rewrite"},
    [FLAG_O1] = {"O1", .help = "Clean-up and folding"},
    [FLAG_O2] = {"O2", .help = "Also raising and fusion"},
    [FLAG_O3] = {"O3", .help = "Also layouts and Winograd; the default"},
    [FLAG_OFAST] = {"Ofast", .help = "-O3, and algorithms with weaker error bounds"},
    [FLAG_OS] = {"Os", .help = "-O3, but for what enlarges the weights"},
    [FLAG_TARGET] = {"target", "NAME,...",
                     .help = "The machines to compile for; the default is native"},
    [FLAG_HOST] = {"host", "NAME", .help = "The CPU beside a GPU; the default is the baseline"},
    [FLAG_PRECISION] = {"precision", "TYPE", .help = "Of products: f32, tf32, f16, bf16 or int8"},
    [FLAG_WEIGHTS] = {"weights", "TYPE",
                      .help = "Store weights as f16, bf16, int8 or int4[:BLOCK]"},
    [FLAG_CALIBRATE] = {"calibrate", "DIR", .help = "Sample inputs, for ranges and errors"},
    [FLAG_RANGES] = {"ranges", "METHOD", .help = "For int8: minmax, percentile[:P] or entropy"},
    [FLAG_MAX_ERROR] = {"max-error", "E", .help = "Keep layers wide until the error is at most E"},
    [FLAG_KEEP_PRECISION] = {"keep-precision", "REGEX", .help = "Leave the nodes so named wide"},
    [FLAG_METRIC] = {"metric", "COMMAND", .help = "Let its score of a candidate be the error"},
    [FLAG_NO_FALLBACK] = {"fno-fallback", .help = "Refuse to leave a GPU target's work on the CPU"},
    [FLAG_MAX_MEMORY] = {"max-memory", "SIZE",
                         .help = "Fail unless a run fits in SIZE, such as 64M"},
    [FLAG_TUNE] = {"tune", "SECONDS", "Time other schedules on this machine, for at most 60 s",
                   true},
    [FLAG_TACTICS] = {"tactics", "FILE", .help = "Replay tuned schedules, or with -tune keep them"},
    [FLAG_WORKSPACE] = {"workspace", "SIZE", .help = "Cap the scratch memory of each kernel"},
    [FLAG_FOLD_LIMIT] = {"fold-limit", "SIZE",
                         .help = "Let one fold enlarge an ONNX file by SIZE, not 64K"},
    [FLAG_DIM] = {"dim", "SYMBOL=N,...", .help = "Fix symbolic sizes; the rest stay dynamic"},
    [FLAG_SHAPE] = {"shape", "INPUT=1x3x8", .help = "Fix the shape of an input"},
    [FLAG_SHAPE_PROFILE] = {"shape-profile", "SIZE=1:8:32,...",
                            .help = "The least, typical and greatest sizes"},
    [FLAG_BIND] = {"bind", "INPUT=FILE.npy", .help = "Make an input a constant"},
    [FLAG_MUTABLE_INITIALIZERS] = {"mutable-initializers",
                                   .help = "Keep the inputs that have an initializer"},
    [FLAG_CUT_INPUTS] = {"cut-inputs", "TENSOR,...", .help = "Make these tensors inputs"},
    [FLAG_CUT_OUTPUTS] = {"cut-outputs", "TENSOR,...", .help = "Make these tensors the outputs"},
    [FLAG_STATE] = {"state", "OUTPUT=INPUT,...",
                    .help = "Keep outputs as the next run's inputs; * matches"},
    [FLAG_OPSET] = {"opset", "N", .help = "Convert an ONNX file to this opset"},
    [FLAG_AVOID_OPS] = {"avoid-ops", "A,B", .help = "Write an ONNX file without these operators"},
    [FLAG_EXTERNAL_DATA] = {"external-data", .help = "Put an ONNX file's weights in FILE.data"},
    [FLAG_REPORT] = {"report", "FILE", "Print the kernels and memory, or write .html or .json",
                     true},
    [FLAG_STRIP] = {"strip", .help = "Store no provenance and no report in the engine"},
    [FLAG_TEST_VECTOR] = {"test-vector", "DIR", .help = "Store samples for `gopt-engine verify`"},
    [FLAG_VERIFY] = {"verify", "DIR", "Compare with -O0 on random inputs, or with samples", true},
    [FLAG_RTOL] = {"rtol", "R",
                   .help = "The relative tolerance of -verify, -tune and -test-vector"},
    [FLAG_ATOL] = {"atol", "A", .help = "The absolute tolerance of the same"},
    [FLAG_PASSES] = {"passes", "A,B", "Run just these passes, or none, and print the IR", true},
    [FLAG_LIST_PASSES] = {"list-passes", .help = "List the passes"},
    [FLAG_PRINT_BEFORE] = {"print-before", "PASS",
                           .help = "Print the IR before each run of a pass"},
    [FLAG_PRINT_AFTER] = {"print-after", "PASS", .help = "Print the IR after each run of a pass"},
    [FLAG_PRINT_AFTER_ALL] = {"print-after-all", .help = "Print the IR after every pass"},
    [FLAG_PRINT_LOCATIONS] = {"print-locations", .help = "Print each operation's location"},
    [FLAG_TIME_PASSES] = {"time-passes", .help = "Print how long each pass took"},
    [FLAG_STATS] = {"stats", .help = "Count what each pass changed, and the rules that it applied"},
    [FLAG_RPASS] = {"Rpass", "REGEX", "Say what these rules and passes did, or all", true},
    [FLAG_RPASS_MISSED] = {"Rpass-missed", "REGEX", "Say where they nearly did, and why not", true},
    [FLAG_VERIFY_EACH] = {"verify-each", .help = "Verify the IR after every pass"},
    [FLAG_VERIFY_DIAGNOSTICS] = {"verify-diagnostics",
                                 .help = "Compare diagnostics with `expected-error` comments"},
    [FLAG_SPLIT_INPUT_FILE] = {"split-input-file",
                               .help = "Take the parts between `// -----` lines one by one"},
    [FLAG_PLUGIN] = {"plugin", "LIB", .help = "Load custom operators from a shared library"},
    [FLAG_RULES] = {"rules", "FILE", .help = "Load rewrite rules and operators"},
    [FLAG_DISABLE] = {"disable", "NAME,...", .help = "Do without these rules, passes or schedules"},
    [FLAG_ENABLE] = {"enable", "NAME,...", .help = "Apply these `approx` rules without -Ofast"},
    [FLAG_REWRITE_LIMIT] = {"rewrite-limit", "N", .help = "Cap the rewrites of one run of rules"},
    [FLAG_LIST_RULES] = {"list-rules", .help = "List the rewrite rules"},
    [FLAG_CHECK_RULES] = {"check-rules", "FILE", "Test the rules of FILE, or else every rule",
                          true},
    [FLAG_HELP] = {"help", .help = "Print this"},
    [FLAG_SHORT_HELP] = {.name = "h"},
    [FLAG_VERSION] = {"version", .help = "Print the version"},
};

typedef struct Reading {
    Arena *arena;
    CommandLine *line;
    CompileOptions *options;
    ErrorText *error;
} Reading;

static bool refuse_name(Reading *r, const char *kind, const NearestName *nearest,
                        const char *advice)
{
    error_text_set(r->error, "unknown %s '%s'", kind, nearest->typed);
    if (!nearest_name_suggest(nearest, "", r->error))
        error_text_append(r->error, "; %s", advice);
    return false;
}

static bool read_stage(Reading *r, const char *name)
{
    NearestName nearest = {.typed = name};
    for (Product product = PRODUCT_GRAPH; product <= PRODUCT_ENGINE; product++) {
        const char *stage = product_stage(product);
        if (!stage)
            continue;
        if (!strcmp(stage, name)) {
            r->options->product = product;
            r->line->has_stage = true;
            return true;
        }
        nearest_name_offer(&nearest, stage);
    }
    return refuse_name(r, "stage", &nearest, "-emit takes graph, tile, loop, llvm or asm");
}

static bool refuse_feature(Reading *r, const char *base, const char *feature)
{
    error_text_set(r->error, "the target %s has no feature '%s'; the targets with features are",
                   base, feature);
    int count, listed = 0;
    const Target *targets = target_list(&count);
    for (int i = 0; i < count; i++)
        if (strchr(targets[i].name, '+'))
            error_text_append(r->error, "%s %s", listed++ ? "," : "", targets[i].name);
    return false;
}

static bool read_target(Reading *r, const char *name, const Target **target)
{
    if ((*target = target_find(name)))
        return true;
    const char *plus = strchr(name, '+');
    const char *base = plus ? arena_printf(r->arena, "%.*s", (int)(plus - name), name) : name;
    if (plus && target_find(base))
        return refuse_feature(r, base, plus);
    NearestName nearest = {.typed = name};
    nearest_name_offer(&nearest, "native");
    int count;
    const Target *targets = target_list(&count);
    for (int i = 0; i < count; i++)
        nearest_name_offer(&nearest, targets[i].name);
    return refuse_name(r, "target", &nearest, "--help lists the targets");
}

static bool read_host(Reading *r, const char *name)
{
    if (!read_target(r, name, &r->options->host))
        return false;
    return r->options->host->arch != ARCH_NVPTX ||
           error_text_set(r->error, "-host: found the GPU %s, but expected a CPU", name);
}

static bool read_pass(Reading *r, const char *name, PassList *list)
{
    NearestName nearest = {.typed = name};
    PassList all = pipeline_all_passes(r->arena);
    for (int i = 0; i < all.count; i++) {
        if (!strcmp(all.at[i]->name, name)) {
            VEC_PUSH(r->arena, list, all.at[i]);
            return true;
        }
        nearest_name_offer(&nearest, all.at[i]->name);
    }
    return refuse_name(r, "pass", &nearest, "-list-passes lists them");
}

static char *copy(Reading *r, const char *text)
{
    return arena_copy(r->arena, text, strlen(text));
}

static bool read_passes(Reading *r, const char *names, PassList *list)
{
    for (char *rest = names ? copy(r, names) : NULL; rest;)
        if (!read_pass(r, strsep(&rest, ","), list))
            return false;
    return true;
}

static bool read_targets(Reading *r, const char *names)
{
    CompileOptions *options = r->options;
    options->targets.count = 0;
    bool has_gpu = false;
    for (char *rest = copy(r, names); rest;) {
        const Target *target;
        if (!read_target(r, strsep(&rest, ","), &target))
            return false;
        int known = 0;
        while (known < options->targets.count && options->targets.at[known] != target)
            known++;
        if (known == options->targets.count)
            VEC_PUSH(r->arena, &options->targets, target);
        has_gpu |= target->arch == ARCH_NVPTX;
    }
    return !has_gpu || options->targets.count == 1 ||
           error_text_set(
               r->error,
               "-target: a GPU must be the only target; its engine also runs on later GPUs");
}

/* Bytes, or with K, M or G that many times 2^10, 2^20 or 2^30. */
static bool read_bytes(Reading *r, Flag flag, const char *text, int64_t *bytes)
{
    static const char units[] = "KMG";
    char *digits = copy(r, text), *last = *digits ? strchr(digits, '\0') - 1 : digits;
    const char *unit = *last ? strchr(units, *last) : NULL;
    int least = flag == FLAG_MAX_MEMORY;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (unit)
        *last = '\0';
    if (!cli_parse_integer(flags[flag].name, digits, least, INT64_MAX >> shift, bytes, r->error))
        return error_text_set(r->error,
                              "-%s: found '%s', but expected a size such as 4096, 512K, 64M or 2G",
                              flags[flag].name, text);
    *bytes <<= shift;
    return true;
}

static void set_optimization(PassOptions *options, Flag flag)
{
    options->optimization = flag <= FLAG_O3 ? (int)flag - FLAG_O0 : 3;
    options->fast = flag == FLAG_OFAST;
    options->small = flag == FLAG_OS;
}

static bool read_size(Reading *r, const char *name, char *value)
{
    FixedSize size = {.symbol = name};
    if (!cli_parse_integer("dim", value, 0, LARGEST_SIZE, &size.size, r->error))
        return false;
    VEC_PUSH(r->arena, &r->options->sizes, size);
    return true;
}

static bool read_shape(Reading *r, const char *name, char *value)
{
    FixedInput input = {.name = name};
    for (char *rest = *value ? value : NULL; rest; input.rank++) {
        if (input.rank == MAX_RANK)
            return error_text_set(r->error, "-shape: the rank can be at most %d", MAX_RANK);
        if (!cli_parse_integer("shape", strsep(&rest, "x"), 0, LARGEST_SIZE,
                               &input.sizes[input.rank], r->error))
            return false;
    }
    VEC_PUSH(r->arena, &r->options->inputs, input);
    return true;
}

static bool read_range(Reading *r, const char *name, char *value)
{
    SizeRanges *profile = &r->options->profiles.at[r->options->profiles.count - 1];
    VEC_PUSH(r->arena, profile, (SizeRange){0});
    return range_parse(name, value, &profile->at[profile->count - 1], r->error);
}

static bool refuse_form(Reading *r, Flag flag, const char *text)
{
    return error_text_set(r->error, "-%s: found '%s', but expected %s", flags[flag].name, text,
                          flags[flag].value_name);
}

/* `NAME=VALUE,...`, where a name may hold commas and equals signs, though not in that order. */
static bool read_pairs(Reading *r, Flag flag, const char *text,
                       bool (*read)(Reading *r, const char *name, char *value))
{
    for (char *rest = copy(r, text); rest;) {
        char *name = rest;
        if (!(rest = strchr(name, '=')))
            return refuse_form(r, flag, name);
        char *equals = strrchr(strsep(&rest, ","), '=');
        *equals = '\0';
        if (!read(r, name, equals + 1))
            return false;
    }
    return true;
}

static bool read_binding(Reading *r, const char *text)
{
    char *path = copy(r, text);
    const char *name = strsep(&path, "=");
    if (!path || !*path)
        return refuse_form(r, FLAG_BIND, text);
    VEC_PUSH(r->arena, &r->options->inputs, (FixedInput){.name = name, .path = path});
    return true;
}

static void add_name(Reading *r, NameList *names, const char *name)
{
    if (!name_list_has(*names, name))
        VEC_PUSH(r->arena, names, name);
}

static bool read_names(Reading *r, Flag flag, const char *text, NameList *names)
{
    for (char *rest = copy(r, text); rest;) {
        const char *name = strsep(&rest, ",");
        if (!*name)
            return refuse_form(r, flag, text);
        add_name(r, names, name);
    }
    return true;
}

static bool read_flag(Reading *r, Flag flag, const char *value)
{
    CompileOptions *options = r->options;
    VEC_PUSH(r->arena, &options->given, (GivenFlag){flags[flag].name, value});
    switch (flag) {
    case FLAG_OUTPUT: options->output = value; break;
    case FLAG_EMIT: return read_stage(r, value);
    case FLAG_ASSEMBLY: return read_stage(r, "asm");
    case FLAG_EMIT_LLVM: return read_stage(r, "llvm");
    case FLAG_OBJECT:
        options->product = PRODUCT_OBJECT;
        r->line->has_stage = true;
        break;
    case FLAG_O0:
    case FLAG_O1:
    case FLAG_O2:
    case FLAG_O3:
    case FLAG_OFAST:
    case FLAG_OS: set_optimization(&options->pass, flag); break;
    case FLAG_FOLD_LIMIT: return read_bytes(r, flag, value, &options->pass.fold_limit);
    case FLAG_MAX_MEMORY: return read_bytes(r, flag, value, &options->max_memory);
    case FLAG_TUNE: return tuning_read_budget(value, &options->tune.seconds, r->error);
    case FLAG_TACTICS: options->tune.tactics = value; break;
    case FLAG_WORKSPACE:
        options->tune.has_workspace = true;
        return read_bytes(r, flag, value, &options->tune.workspace);
    case FLAG_TARGET: return read_targets(r, value);
    case FLAG_HOST: return read_host(r, value);
    case FLAG_PRECISION: return precision_read_type(value, &options->pass.precision, r->error);
    case FLAG_WEIGHTS: return weight_format_parse(value, &options->pass.weights, r->error);
    case FLAG_CALIBRATE: options->precision.samples = value; break;
    case FLAG_RANGES: return precision_read_ranges(&options->precision, value, r->error);
    case FLAG_MAX_ERROR:
        options->precision.has_budget = true;
        return cli_parse_nonnegative(flags[flag].name, value, &options->precision.max_error,
                                     r->error);
    case FLAG_KEEP_PRECISION:
        return precision_read_kept(&options->precision, value, r->arena, r->error);
    case FLAG_METRIC: options->precision.metric = value; break;
    case FLAG_NO_FALLBACK: options->pass.no_fallback = true; break;
    case FLAG_DIM: return read_pairs(r, flag, value, read_size);
    case FLAG_SHAPE: return read_pairs(r, flag, value, read_shape);
    case FLAG_SHAPE_PROFILE:
        VEC_PUSH(r->arena, &options->profiles, (SizeRanges){0});
        return read_pairs(r, flag, value, read_range);
    case FLAG_BIND: return read_binding(r, value);
    case FLAG_MUTABLE_INITIALIZERS: options->import.mutable_initializers = true; break;
    case FLAG_CUT_INPUTS: return read_names(r, flag, value, &options->cut_inputs);
    case FLAG_STATE: return read_names(r, flag, value, &options->states);
    case FLAG_CUT_OUTPUTS: return read_names(r, flag, value, &options->cut_outputs);
    case FLAG_AVOID_OPS: return read_names(r, flag, value, &options->avoided_ops);
    case FLAG_OPSET:
        return cli_parse_integer(flags[flag].name, value, OLDEST_TARGET_OPSET, NEWEST_OPSET,
                                 &options->opset, r->error);
    case FLAG_EXTERNAL_DATA: options->export.external_data = true; break;
    case FLAG_REPORT:
        options->report = true;
        options->report_file = value;
        break;
    case FLAG_STRIP: options->strip = true; break;
    case FLAG_TEST_VECTOR: options->test_vector = value; break;
    case FLAG_VERIFY:
        options->verify.is_wanted = true;
        options->verify.folder = value;
        break;
    case FLAG_RTOL:
    case FLAG_ATOL:
        options->verify.has_tolerance = true;
        return cli_parse_nonnegative(
            flags[flag].name, value,
            flag == FLAG_RTOL ? &options->verify.rtol : &options->verify.atol, r->error);
    case FLAG_PASSES: options->has_passes = true; return read_passes(r, value, &options->passes);
    case FLAG_LIST_PASSES: r->line->action = ACTION_LIST_PASSES; break;
    case FLAG_PRINT_BEFORE: return read_passes(r, value, &options->print_before);
    case FLAG_PRINT_AFTER: return read_passes(r, value, &options->print_after);
    case FLAG_PRINT_AFTER_ALL: options->print_after_all = true; break;
    case FLAG_PRINT_LOCATIONS: options->print_locations = true; break;
    case FLAG_TIME_PASSES: options->time_passes = true; break;
    case FLAG_STATS: options->stats = true; break;
    case FLAG_RPASS:
    case FLAG_RPASS_MISSED:
        value = value ? value : "";
        *(flag == FLAG_RPASS ? &options->done_remarks : &options->missed_remarks) = value;
        return remarks_check_pattern(flags[flag].name, value, r->error);
    case FLAG_VERIFY_EACH: options->verify_each = true; break;
    case FLAG_VERIFY_DIAGNOSTICS: r->line->verify_diagnostics = true; break;
    case FLAG_SPLIT_INPUT_FILE: r->line->split_input = true; break;
    case FLAG_PLUGIN: add_name(r, &options->plugins, value); break;
    case FLAG_RULES: add_name(r, &r->line->rule_files, value); break;
    case FLAG_DISABLE: return read_names(r, flag, value, &options->pass.disabled);
    case FLAG_ENABLE: return read_names(r, flag, value, &options->pass.enabled);
    case FLAG_REWRITE_LIMIT:
        return cli_parse_integer(flags[flag].name, value, 1, INT64_MAX,
                                 &options->pass.rewrite_limit, r->error);
    case FLAG_LIST_RULES: r->line->action = ACTION_LIST_RULES; break;
    case FLAG_CHECK_RULES:
        r->line->action = ACTION_CHECK_RULES;
        if (value) {
            add_name(r, &r->line->rule_files, value);
            add_name(r, &r->line->checked_files, value);
        }
        break;
    case FLAG_HELP:
    case FLAG_SHORT_HELP: r->line->action = ACTION_HELP; break;
    case FLAG_VERSION: r->line->action = ACTION_VERSION; break;
    }
    return true;
}

/* The file that shows a fault has its target in it, its sizes fixed, and its weights as the flags
 * made them. */
static void note_for_reproducer(Reading *r, Flag flag, const char *value)
{
    static const Flag kept[] = {FLAG_PLUGIN, FLAG_RULES, FLAG_DISABLE,   FLAG_RTOL,
                                FLAG_ATOL,   FLAG_OPSET, FLAG_AVOID_OPS, FLAG_FOLD_LIMIT};
    bool is_kept = flag >= FLAG_O0 && flag <= FLAG_OS;
    for (int i = 0; i < COUNT_OF(kept); i++)
        is_kept |= flag == kept[i];
    if (is_kept)
        VEC_PUSH(r->arena, &r->options->verify.flags,
                 arena_printf(r->arena, "-%s%s%s", flags[flag].name, value ? "=" : "",
                              value ? value : ""));
}

bool command_line_read(char **words, Arena *arena, CommandLine *line, ErrorText *error)
{
    *line = (CommandLine){.options.pass = {.optimization = 3, .fold_limit = 64 << 10},
                          .options.verify = {.rtol = 1e-3, .atol = 1e-5}};
    Reading reading = {arena, line, &line->options, .error = error};
    CliParser parser = {.flags = flags, .flag_count = COUNT_OF(flags), .rest = words};
    while (*parser.rest) {
        CliArgument argument;
        if (!cli_next(&parser, &argument, error))
            return false;
        if (argument.flag == CLI_OPERAND && line->input)
            return error_text_set(
                error, "found the inputs '%s' and '%s', but expected one; -o names the output",
                line->input, argument.value);
        if (argument.flag == CLI_OPERAND)
            line->input = argument.value;
        else if (!read_flag(&reading, (Flag)argument.flag, argument.value))
            return false;
        else
            note_for_reproducer(&reading, (Flag)argument.flag, argument.value);
    }
    if (line->action != ACTION_COMPILE)
        return true;
    if (!line->input)
        return error_text_set(error, "no input; name an .onnx or .gir file, or see --help");
    return outputs_choose(line, arena, error) && precision_check_flags(&line->options, error) &&
           profiles_check_flags(&line->options, error) &&
           tuning_check_flags(&line->options, line->input, error) &&
           check_state_flag(&line->options, error);
}

void command_line_print_help(FILE *out)
{
    fputs("usage: gopt [flags] INPUT\n\n"
          "Compiles an ONNX model into an engine for gopt-run and the runtime library,\n"
          "or simplifies it if -o names an .onnx file.\n"
          "INPUT is an .onnx file, text IR in a .gir file, or - for text IR on standard input.\n\n",
          out);
    cli_print_flags(out, flags, COUNT_OF(flags));
    fputs("\nTargets: native", out);
    int count;
    const Target *targets = target_list(&count);
    for (int i = 0; i < count; i++)
        fprintf(out, ", %s", targets[i].name);
    fputs("\n", out);
}
