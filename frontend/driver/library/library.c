/* Keeps the compiler and its caller apart. A compilation gets a thread of its own, so that nothing
 * of the caller's bears on it: a small stack, a locale with a decimal comma, or a rounding mode. It
 * is a job, so that neither a lack of memory nor a fault of gopt's ends the process. */
#include "common/error.h"
#include "frontend/driver/library/command.h"
#include "frontend/driver/library/result.h"
#include "ir/support/job.h"
#include "ir/support/thread.h"

#include <fenv.h>
#include <locale.h>
#include <string.h>

typedef struct Call {
    const char *const *arguments;
    Bytes input;
    GoptResult *result;
    GoptCompileStatus status;
} Call;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sends `assert` here. */
_Noreturn void __real___assert_fail(const char *, const char *, unsigned, const char *);
_Noreturn void __wrap___assert_fail(const char *, const char *, unsigned, const char *);

void __wrap___assert_fail(const char *claim, const char *file, unsigned line, const char *function)
{
    if (job_current())
        job_fault("%s:%u: in %s, `%s` does not hold", basename(file), line, function, claim);
    __real___assert_fail(claim, file, line, function);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void run_command(void *argument)
{
    Call *call = argument;
    call->status = command_run(call->arguments, call->input, call->result);
}

static void run_job(Call *call)
{
    JobOutcome outcome = {.ending = JOB_OUT_OF_MEMORY};
    Job *job = job_begin();
    if (job) {
        job_run(job, run_command, call);
        outcome = job_end(job);
    }
    if (outcome.ending == JOB_OUT_OF_MEMORY)
        call->status = GOPT_COMPILE_MEMORY;
    if (outcome.ending == JOB_FAULTED) {
        ErrorText error;
        error_text_set(&error, "this is a fault in gopt, not in its input: %s", outcome.fault);
        result_add_failure(call->result, error.text);
        call->status = GOPT_COMPILE_INTERNAL;
    }
}

static void *run_thread(void *argument)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    uselocale(plain);
    fesetenv(FE_DFL_ENV);
    run_job(argument);
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(plain);
    return NULL;
}

/* The thread uses this one's stack, so the wait must not be cancelled. */
static GoptCompileStatus run_apart(Call call)
{
    call.status = GOPT_COMPILE_MEMORY;
    pthread_t thread;
    if (!thread_start(&thread, run_thread, &call)) {
        result_add_failure(call.result,
                           "cannot start a thread: out of memory, or at the limit of processes");
        return call.status;
    }
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancellation, NULL);
    if (call.status == GOPT_COMPILE_MEMORY)
        result_add_failure(call.result, "out of memory");
    return call.status;
}

/* Options from a later header may be longer, if all that this library does not know is zero. */
static const char *check_options(const GoptCompileOptions *options)
{
    if (options->size < sizeof *options)
        return "the options' `size` is not sizeof(GoptCompileOptions)";
    for (size_t i = sizeof *options; i < options->size; i++)
        if (((const char *)options)[i])
            return "the options ask for something that this version of libgopt does not know";
    return !options->input && options->input_size
               ? "the options have an `input_size` but no `input`"
               : NULL;
}

GoptCompileStatus gopt_compile(const char *const *arguments,
                               const GoptCompileOptions *options_or_null,
                               GoptResult **result_or_null)
{
    const char *misuse = options_or_null ? check_options(options_or_null) : NULL;
    GoptCompileOptions options =
        options_or_null && !misuse ? *options_or_null : (GoptCompileOptions){0};
    if (!arguments)
        misuse = "the arguments are NULL";

    GoptResult *result = result_create(options.output, options.log);
    GoptCompileStatus status = result ? GOPT_COMPILE_USAGE : GOPT_COMPILE_MEMORY;
    if (result && misuse)
        result_add_failure(result, misuse);
    else if (result)
        status =
            run_apart((Call){arguments, {options.input, options.input_size}, .result = result});
    if (result && !result_close(result) && status != GOPT_COMPILE_INTERNAL)
        status = GOPT_COMPILE_MEMORY;

    if (result_or_null)
        *result_or_null = result;
    else
        gopt_result_free(result);
    return status;
}

const char *gopt_version(void)
{
    return GOPT_VERSION;
}
