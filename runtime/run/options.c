/* Checks what can be checked without the engine. A failure here is a wrong command line. */
#include "runtime/run/options.h"

#include "runtime/abi.h"
#include "runtime/cli/flags.h"
#include "runtime/gopt-runtime.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum Flag {
    INPUT,
    INPUT_DIR,
    OUTPUT_DIR,
    EXPECT,
    RTOL,
    ATOL,
    DIM,
    PREFILL,
    TRUNCATE,
    THREADS,
    DEVICE,
    BENCH,
    PER_KERNEL,
    TRACE,
    AGAINST,
    FAIL_ON,
    TRUST,
    PLUGIN,
    JSON,
    HELP,
    H,
    VERSION,
    FLAG_COUNT,
} Flag;

static const CliFlag flags[FLAG_COUNT] = {
    [INPUT] = {"input", "NAME=FILE.npy", "Read one input; may be repeated", false},
    [INPUT_DIR] = {"input-dir", "DIR", "Read DIR/input_K.npy, or else DIR/NAME.npy", false},
    [OUTPUT_DIR] = {"output-dir", "DIR", "Write DIR/output_K.npy", false},
    [EXPECT] = {"expect", "DIR", "Compare with DIR/output_K.npy, or else DIR/NAME.npy", false},
    [RTOL] = {"rtol", "R", "Relative tolerance of -expect (default 1e-3)", false},
    [ATOL] = {"atol", "A", "Absolute tolerance of -expect (default 1e-5)", false},
    [DIM] = {"dim", "NAME=SIZE,...", "Sizes for random inputs", false},
    [PREFILL] = {"prefill", "DIR", "First run on DIR, to add to the state; may be repeated", false},
    [TRUNCATE] = {"truncate", "N", "Cut the state so far to length N; 0 resets it", false},
    [THREADS] = {"threads", "N", "Threads (default: the cores that the process may use)", false},
    [DEVICE] = {"device", "N", "The GPU, for an engine that needs one (default 0)", false},
    [BENCH] = {"bench", "SECONDS", "Time loading, the first run and more runs (default 1 s)", true},
    [PER_KERNEL] = {"per-kernel", NULL, "Print each kernel's time and share of the peak", false},
    [TRACE] = {"trace", "FILE.json", "Write one run's kernels as a trace for Perfetto", false},
    [AGAINST] = {"against", "OLD", "Time this engine and an older one in turns", false},
    [FAIL_ON] = {"fail-on", "slower:N%", "Fail if it takes that much longer than OLD", false},
    [PLUGIN] = {"plugin", "LIB", "A plugin that the engine needs; may be repeated", false},
    [TRUST] = {"trust", "KEY.pub", "Require ENGINE.minisig, made with this minisign key", false},
    [JSON] = {"json", NULL, "Print the times as JSON, and nothing else", false},
    [HELP] = {"help", NULL, "Print this text", false},
    [H] = {"h", NULL, NULL, false},
    [VERSION] = {"version", NULL, "Print the version", false},
};

static const RunOptions defaults = {
    .rtol = 1e-3, .atol = 1e-5, .bench_seconds = 1, .most_slowdown = INFINITY};

void run_options_print_help(void)
{
    puts("usage: gopt-run ENGINE [flags]\n\n"
         "Runs an engine that gopt compiled, and summarizes its outputs. Inputs that are not\n"
         "given are seeded random values. A flag takes one dash or two.\n");
    cli_print_flags(stdout, flags, FLAG_COUNT);
}

/* A symbol's name may itself hold an equals sign. */
static bool add_dim(RunOptions *options, const char *text, size_t length, ErrorText *error)
{
    NamedSize *dims = reallocarray(options->dims, (size_t)options->dim_count + 1, sizeof *dims);
    if (!dims)
        return error_text_set(error, "out of memory");
    options->dims = dims;
    NamedSize *dim = &dims[options->dim_count++];
    dim->name = strndup(text, length);
    if (!dim->name)
        return error_text_set(error, "out of memory");
    char *equals = strrchr(dim->name, '=');
    if (!equals || equals == dim->name)
        return error_text_set(error, "-dim: '%s' is not NAME=SIZE", dim->name);
    *equals = '\0';
    for (const NamedSize *other = dims; other < dim; other++)
        if (strcmp(other->name, dim->name) == 0)
            return error_text_set(error, "-dim: '%s' is given twice", dim->name);
    return cli_parse_integer("dim", equals + 1, 0, GOPT_MAX_SIZE, &dim->size, error);
}

static bool add_dims(RunOptions *options, const char *list, ErrorText *error)
{
    for (;;) {
        size_t length = strcspn(list, ",");
        if (!add_dim(options, list, length, error))
            return false;
        if (list[length] == '\0')
            return true;
        list += length + 1;
    }
}

static bool apply(RunOptions *options, CliArgument argument, ErrorText *error)
{
    const char *value = argument.value;
    switch (argument.flag) {
    case CLI_OPERAND:
        if (options->engine)
            return error_text_set(error,
                                  "'%s' follows the engine '%s'; inputs are given with "
                                  "-input=NAME=FILE.npy",
                                  value, options->engine);
        options->engine = value;
        break;
    case INPUT:
        if (!strchr(value, '='))
            return error_text_set(error, "-input: '%s' is not NAME=FILE.npy", value);
        options->inputs[options->input_count++] = value;
        break;
    case INPUT_DIR: options->input_dir = value; break;
    case OUTPUT_DIR: options->output_dir = value; break;
    case EXPECT: options->expect_dir = value; break;
    case RTOL: return cli_parse_nonnegative("rtol", value, &options->rtol, error);
    case ATOL: return cli_parse_nonnegative("atol", value, &options->atol, error);
    case DIM: return add_dims(options, value, error);
    case PREFILL: options->steps[options->step_count++].folder = value; break;
    case TRUNCATE:
        return cli_parse_integer("truncate", value, 0, GOPT_MAX_SIZE,
                                 &options->steps[options->step_count++].length, error);
    case THREADS:
        return cli_parse_integer("threads", value, 0, GOPT_MAX_THREADS, &options->threads, error);
    case DEVICE: return cli_parse_integer("device", value, 0, INT32_MAX, &options->device, error);
    case BENCH:
        options->bench = true;
        return !value || cli_parse_nonnegative("bench", value, &options->bench_seconds, error);
    case PER_KERNEL: options->per_kernel = true; break;
    case TRACE: options->trace = value; break;
    case AGAINST: options->against = value; break;
    case FAIL_ON:
        if (strncmp(value, "slower:", strlen("slower:")) != 0)
            return error_text_set(error, "-fail-on: found '%s', but expected slower:N%%", value);
        return cli_parse_percentage("fail-on", strchr(value, ':') + 1, &options->most_slowdown,
                                    error);
    case PLUGIN: options->plugins[options->plugin_count++] = value; break;
    case TRUST: options->trust = value; break;
    case JSON: options->json = true; break;
    case HELP:
    case H: options->help = true; break;
    case VERSION: options->version = true; break;
    }
    return true;
}

bool run_options_parse(RunOptions *options, int argc, char **argv, ErrorText *error)
{
    *options = defaults;
    options->inputs = calloc((size_t)argc, sizeof *options->inputs);
    options->steps = calloc((size_t)argc, sizeof *options->steps);
    options->plugins = calloc((size_t)argc, sizeof *options->plugins);
    if (!options->inputs || !options->plugins || !options->steps)
        return error_text_set(error, "out of memory");
    CliParser parser = {.flags = flags, .flag_count = FLAG_COUNT, .rest = argv + 1};
    while (*parser.rest) {
        CliArgument argument;
        if (!cli_next(&parser, &argument, error) || !apply(options, argument, error))
            return false;
    }
    if (options->help || options->version)
        return true;
    if (!options->engine)
        return error_text_set(error, "no engine is given; usage: gopt-run ENGINE [flags]");
    if (options->json && !options->bench && !options->per_kernel && !options->against)
        return error_text_set(error,
                              "-json prints times, so it needs -bench or -per-kernel, or -against");
    if (isfinite(options->most_slowdown) && !options->against)
        return error_text_set(error, "-fail-on compares two engines, so it needs -against=OLD");
    return true;
}

void run_options_free(RunOptions *options)
{
    for (int i = 0; i < options->dim_count; i++)
        free(options->dims[i].name);
    free(options->dims);
    free(options->steps);
    free(options->plugins);
    free(options->inputs);
}
