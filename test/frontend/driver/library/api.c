/* libgopt as its users see it. It prints nothing, and the sanitizers look for leaks.
 *
 * RUN: rm -rf %t && mkdir -p %t/temporary %t/locales && cd %t && cp %S/Inputs/layer.gir .
 * RUN: gopt layer.gir -o layer.onnx && gopt layer.onnx -o wanted.gopt
 * RUN: gopt %S/Inputs/large.gir -fold-limit=1M -o large.onnx
 * RUN: localedef -i de_DE -f ISO-8859-1 locales/de_DE
 * RUN: %cc %s -I%{build}/include -L%{build}/lib -Wl,-rpath,%{build}/lib -lgopt -lm -pthread -o api
 * RUN: env TMPDIR=temporary LOCPATH=locales ./api 2>&1 | count 0
 *
 * RUN: llvm-nm -D -j --defined-only %{build}/lib/libgopt.so | not grep -v ^gopt_
 * RUN: llvm-nm -D -j --undefined-only %{build}/lib/libgopt.so | cut -d@ -f1 > imports
 * RUN: grep -x fputs imports
 * RUN: not grep -xE 'stdout|stderr|_?exit|printf|puts|putchar|perror|signal|sigaction' imports
 */
#undef NDEBUG
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */
#include "Inputs/resources.h"

#include <fenv.h>
#include <gopt.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__, NULL})

typedef struct File {
    char bytes[1 << 18];
    size_t size;
} File;

static File model, engine;

static void load(File *file, const char *path)
{
    FILE *stream = fopen(path, "rb");
    assert(stream);
    file->size = fread(file->bytes, 1, sizeof file->bytes, stream);
    assert(feof(stream));
    fclose(stream);
}

static void compile_to_the_wanted_engine(const char *input, const GoptCompileOptions *options,
                                         const char *path)
{
    assert(gopt_compile(ARGUMENTS(input, "-o", path), options, NULL) == GOPT_COMPILE_OK);
    File *made = malloc(sizeof *made);
    load(made, path);
    assert(made->size == engine.size && !memcmp(made->bytes, engine.bytes, engine.size));
    free(made);
    unlink(path);
}

static void test_input_in_memory(void)
{
    GoptCompileOptions options = {sizeof options, .input = model.bytes, .input_size = model.size};
    compile_to_the_wanted_engine("elsewhere/layer.onnx", &options, "made.gopt");

    GoptResult *result;
    assert(gopt_compile(ARGUMENTS("m", "-o", "small.onnx"), &options, &result) == GOPT_COMPILE_OK);
    assert(strstr(gopt_result_output(result), "MatMul") && unlink("small.onnx") == 0);
    gopt_result_free(result);

    options.input_size /= 2;
    assert(gopt_compile(ARGUMENTS("layer.onnx"), &options, &result) == GOPT_COMPILE_FAILED);
    assert(!strcmp(gopt_result_diagnostic(result, 0)->place, "layer.onnx"));
    gopt_result_free(result);
}

/* Large enough that the compiler would give back the weights' pages, if they were a file's. */
static void test_that_input_in_memory_is_only_read(void)
{
    static File large, copy, from_file, from_memory;
    load(&large, "large.onnx");
    copy = large;
    GoptCompileOptions options = {sizeof options, .input = large.bytes, .input_size = large.size};
    const char **arguments = ARGUMENTS("large.onnx", "-o", "small.onnx");
    assert(gopt_compile(arguments, NULL, NULL) == GOPT_COMPILE_OK);
    load(&from_file, "small.onnx");
    assert(gopt_compile(arguments, &options, NULL) == GOPT_COMPILE_OK);
    load(&from_memory, "small.onnx");
    assert(!memcmp(&large, &copy, sizeof copy) && !memcmp(&from_memory, &from_file, sizeof copy));
    unlink("small.onnx");
}

static void test_diagnostics(void)
{
    static const char text[] = "func @f(%x: f32[2]) {\n"
                               "  %y = graph.Softmax(%x) {axis = 2}\n"
                               "  return %y\n"
                               "} and what lies beyond the size";
    GoptCompileOptions options = {sizeof options, .input = text,
                                  .input_size = strrchr(text, '}') + 1 - text};
    GoptResult *result;
    assert(gopt_compile(ARGUMENTS("f.gir"), &options, &result) == GOPT_COMPILE_FAILED);
    assert(gopt_result_diagnostic_count(result) == 1);
    assert(!gopt_result_diagnostic(result, 1) && !gopt_result_diagnostic(result, -1));
    const GoptDiagnostic *error = gopt_result_diagnostic(result, 0);
    assert(error->severity == GOPT_SEVERITY_ERROR && !strncmp(error->place, "f.gir:2:", 8));
    assert(strstr(error->message, "axis 2") && strstr(error->text, ": error: "));
    gopt_result_free(result);

    assert(gopt_compile(ARGUMENTS("layer.gir", "-emit=tile", "-Rpass", "-time-passes"), NULL,
                        &result) == GOPT_COMPILE_OK);
    assert(gopt_result_diagnostic(result, 0)->severity == GOPT_SEVERITY_REMARK);
    assert(strstr(gopt_result_output(result), "tile.contract"));
    assert(strstr(gopt_result_log(result), "total"));
    gopt_result_free(result);
}

static void expect_misuse(const char **arguments, const GoptCompileOptions *options,
                          const char *words)
{
    GoptResult *result;
    assert(gopt_compile(arguments, options, &result) == GOPT_COMPILE_USAGE);
    assert(strstr(gopt_result_diagnostic(result, 0)->message, words));
    gopt_result_free(result);
}

static void test_misuse(void)
{
    expect_misuse(NULL, NULL, "NULL");
    expect_misuse(ARGUMENTS("-targte=sm_80"), NULL, "-target");
    expect_misuse(ARGUMENTS("-help"), &(GoptCompileOptions){0}, "size");
    struct {
        GoptCompileOptions known;
        size_t later;
    } options = {{.size = sizeof options}, 0};
    assert(gopt_compile(ARGUMENTS("-help"), &options.known, NULL) == GOPT_COMPILE_OK);
    options.later = 1;
    expect_misuse(ARGUMENTS("-help"), &options.known, "does not know");
    assert(!*gopt_result_output(NULL) && !gopt_result_diagnostic_count(NULL));
}

static void test_the_callers_settings(void)
{
    GoptResult *plain, *odd;
    assert(gopt_compile(ARGUMENTS("layer.gir", "-emit=graph"), NULL, &plain) == GOPT_COMPILE_OK);
    assert(setlocale(LC_ALL, "de_DE") && *localeconv()->decimal_point == ',');
    fesetround(FE_UPWARD);
    signal(SIGCHLD, SIG_IGN);
    assert(gopt_compile(ARGUMENTS("layer.gir", "-emit=graph"), NULL, &odd) == GOPT_COMPILE_OK);
    assert(!strcmp(gopt_result_output(plain), gopt_result_output(odd)));
    compile_to_the_wanted_engine("layer.onnx", NULL, "made.gopt");
    assert(fegetround() == FE_UPWARD && *localeconv()->decimal_point == ',');
    signal(SIGCHLD, SIG_DFL);
    fesetround(FE_TONEAREST);
    setlocale(LC_ALL, "C");
    gopt_result_free(plain);
    gopt_result_free(odd);
}

static void *compile_several(void *path)
{
    compile_to_the_wanted_engine("layer.onnx", NULL, path);
    assert(gopt_compile(ARGUMENTS("layer.gir", "-verify", "-o", path), NULL, NULL) == 0);
    assert(gopt_compile(ARGUMENTS("layer.gir", "-target=sm_80", "-S"), NULL, NULL) == 0);
    test_diagnostics();
    compile_to_the_wanted_engine("layer.onnx", NULL, path);
    return NULL;
}

static void test_threads_with_small_stacks(void)
{
    enum { COUNT = 4 };
    pthread_t threads[COUNT];
    char paths[COUNT][16];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    assert(pthread_setattr_default_np(&attributes) == 0);
    for (int i = 0; i < COUNT; i++) {
        snprintf(paths[i], sizeof paths[i], "%d.gopt", i);
        assert(pthread_create(&threads[i], &attributes, compile_several, paths[i]) == 0);
    }
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    load(&model, "layer.onnx");
    load(&engine, "wanted.gopt");
    int held = count_resources();
    test_threads_with_small_stacks();
    test_input_in_memory();
    test_that_input_in_memory_is_only_read();
    test_misuse();
    assert(count_resources() == held);
    test_the_callers_settings();
}
