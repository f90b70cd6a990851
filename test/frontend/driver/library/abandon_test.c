/* Whichever of the compiler's allocations fails, libgopt returns, says why, and holds on to
 * nothing. The last argument is how many of them to try for each command, evenly spread.
 *
 * RUN: rm -rf %t && mkdir -p %t/temporary && cd %t && cp %S/Inputs/layer.gir .
 * RUN: gopt layer.gir -o layer.onnx
 * RUN: env TMPDIR=temporary abandon_test layer.onnx 20 2>&1 | count 0
 *
 * LLVM's own fatal errors leak its context.
 * RUN: env TMPDIR=temporary ASAN_OPTIONS=detect_leaks=0 abandon_test 2>&1 | count 0
 */
#include "Inputs/resources.h"
#include "backend/unit.h"
#include "frontend/driver/gopt.h"

#include <stdatomic.h>
#include <stdlib.h>

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__, NULL})

static atomic_long allocations;
static long failing = -1;
static bool fails_by_assertion;

static bool fails(void)
{
    bool is_due = allocations++ == failing;
    assert(!is_due || !fails_by_assertion);
    return is_due;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return fails() ? NULL : __real_realloc(memory, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static GoptCompileStatus compile_failing_at(long number, const char **arguments, const char *words)
{
    allocations = 0;
    failing = number;
    GoptResult *result;
    GoptCompileStatus status = gopt_compile(arguments, NULL, &result);
    failing = -1;
    int count = gopt_result_diagnostic_count(result);
    assert(!status || strstr(gopt_result_diagnostic(result, count - 1)->message, words));
    gopt_result_free(result);
    return status;
}

static void fail_in_turn(long tries, const char **arguments)
{
    assert(compile_failing_at(-1, arguments, "") == GOPT_COMPILE_OK);
    long total = allocations, failures = 0, step = total / tries + 1;
    int held = count_resources();
    for (long number = step / 2; number < total; number += step) {
        failures += compile_failing_at(number, arguments, "memory") != GOPT_COMPILE_OK;
        assert(count_resources() == held);
    }
    assert(failures > total / step / 2);
}

static void test_a_failed_assertion(void)
{
    fails_by_assertion = true;
    assert(compile_failing_at(20, ARGUMENTS("layer.onnx"), "fails_by_assertion` does not") ==
           GOPT_COMPILE_INTERNAL);
}

static void compile_a_foreign_intrinsic(void *diag)
{
    Unit *unit = unit_create(diag, target_find("aarch64"), true);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(unit->context), NULL, 0, false);
    LLVMValueRef function = LLVMAddFunction(unit->module, "f", type);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(unit->context);
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(unit->context, function, ""));
    LLVMBuildCall2(b, type, LLVMAddFunction(unit->module, "llvm.x86.sse2.pause", type), NULL, 0,
                   "");
    LLVMBuildRetVoid(b);
    LLVMDisposeBuilder(b);
    units_compile(diag, &unit, 1, OUTPUT_OBJECT);
}

static void test_a_fatal_error_in_llvm(void)
{
    Job *job = job_begin();
    assert(!job_run(job, compile_a_foreign_intrinsic, &(Diag){0}));
    JobOutcome outcome = job_end(job);
    assert(outcome.ending == JOB_FAULTED && strstr(outcome.fault, "Cannot select"));
    assert(gopt_compile(ARGUMENTS("layer.onnx"), NULL, NULL) == GOPT_COMPILE_OK);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        test_a_fatal_error_in_llvm();
        test_a_failed_assertion();
        return 0;
    }
    long tries = strtol(argv[2], NULL, 10);
    fail_in_turn(tries, ARGUMENTS(argv[1], "-verify"));
    fail_in_turn(tries, ARGUMENTS(argv[1], "-o", "small.onnx", "-external-data"));
    fail_in_turn(tries, ARGUMENTS(argv[1], "-target=sm_80", "-o", "gpu.gir", "-emit=loop"));
    fail_in_turn(tries, ARGUMENTS(argv[1], "-c"));
}
