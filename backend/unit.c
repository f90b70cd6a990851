/* Drives LLVM's optimizer and code generator. Threads touch only their unit, never gopt's IR. */
#include "backend/unit.h"

#include "backend/masks.h"
#include "backend/quotients.h"
#include "ir/support/thread.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* The loop level has already tiled, unrolled and vectorized, so LLVM only tidies up the index
 * arithmetic. None of these passes changes the shape of a loop, or turns one into a library call.
 */
static const char pipeline[] =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

/* A GPU computes on scalars. Only loads and stores stay vectors. */
static const char gpu_pipeline[] =
    "function(sroa,scalarizer,early-cse,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse)";

enum { MOST_THREADS = 32 };

static _Thread_local Unit *compiling;

/* LLVM exits if this returns. Its context cannot be trusted afterwards, and so is not freed. */
static void handle_fatal_error(const char *reason)
{
    if (compiling)
        compiling->context = NULL;
    if (job_current())
        job_fault("LLVM gave up: %s", reason);
    /* Another part of the process uses this LLVM, and gets what it would have without gopt. */
    dprintf(STDERR_FILENO, "LLVM ERROR: %s\n", reason);
}

static void set_up_llvm(void)
{
    LLVMInstallFatalErrorHandler(handle_fatal_error);
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

/* Keeps the first of LLVM's messages, and frees it. */
static void take_error(Unit *unit, char *message)
{
    if (!unit->error.length)
        text_add(&unit->error, message && *message ? message : "it gave no reason");
    LLVMDisposeMessage(message);
}

/* Without a handler, LLVM prints an error and ends the process. */
static void handle_diagnostic(LLVMDiagnosticInfoRef info, void *unit)
{
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        take_error(unit, LLVMGetDiagInfoDescription(info));
}

static LLVMTargetMachineRef create_machine(Diag *diag, const Target *target, bool optimize)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_llvm);

    LLVMTargetRef family;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &family, &message)) {
        diag_error(diag, NULL, "LLVM cannot generate code for %s: %s", target->name, message);
        LLVMDisposeMessage(message);
        return NULL;
    }

    Text features = {0};
    for (const char *c = target->features; *c; c++) {
        if (c == target->features || c[-1] == ',')
            text_add(&features, "+");
        text_append(&features, c, 1);
    }
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(family, target->triple, target->cpu, text_string(&features),
                                optimize ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone,
                                LLVMRelocPIC, LLVMCodeModelSmall);
    text_release(&features);
    return machine;
}

static void release_llvm(void *owner)
{
    Unit *unit = owner;
    if (!unit->context)
        return;
    if (unit->code)
        LLVMDisposeMemoryBuffer(unit->code);
    LLVMDisposeModule(unit->module);
    LLVMDisposeTargetMachine(unit->machine);
    LLVMContextDispose(unit->context);
    unit->context = NULL;
    unit->module = NULL;
    unit->machine = NULL;
    unit->code = NULL;
}

Unit *unit_create(Diag *diag, const Target *target, bool optimize)
{
    Unit *unit = job_alloc_owner(sizeof *unit, release_llvm);
    LLVMTargetMachineRef machine = unit->machine = create_machine(diag, target, optimize);
    if (!machine) {
        job_free(unit);
        return NULL;
    }
    unit->context = LLVMContextCreate();
    unit->is_for_gpu = target->arch == ARCH_NVPTX;
    unit->has_avx512 = strstr(target->features, "avx512f");
    LLVMContextSetDiagnosticHandler(unit->context, handle_diagnostic, unit);

    unit->module = LLVMModuleCreateWithNameInContext("gopt", unit->context);
    LLVMSetTarget(unit->module, target->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(unit->module, layout);
    LLVMDisposeTargetData(layout);
    return unit;
}

void unit_destroy(Unit *unit)
{
    if (!unit)
        return;
    release_llvm(unit);
    text_release(&unit->output);
    text_release(&unit->cubin);
    text_release(&unit->error);
    job_free(unit);
}

/* Compiling one unit */

static bool verify(Unit *unit)
{
    char *message = NULL;
    if (LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &message)) {
        take_error(unit, message);
        return false;
    }
    LLVMDisposeMessage(message);
    return true;
}

static bool optimize(Unit *unit)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(unit->module, unit->is_for_gpu ? gpu_pipeline : pipeline,
                                       unit->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    take_error(unit, LLVMCreateMessage(message));
    LLVMDisposeErrorMessage(message);
    return false;
}

static void print_llvm(Unit *unit)
{
    char *text = LLVMPrintModuleToString(unit->module);
    text_add(&unit->output, text);
    LLVMDisposeMessage(text);
}

static void generate_code(Unit *unit, LLVMCodeGenFileType type)
{
    char *message = NULL;
    pin_quotients(unit->module);
    if (unit->has_avx512)
        hide_store_masks(unit->module);
    if (LLVMTargetMachineEmitToMemoryBuffer(unit->machine, unit->module, type, &message,
                                            &unit->code)) {
        take_error(unit, message);
        return;
    }
    text_append(&unit->output, LLVMGetBufferStart(unit->code), LLVMGetBufferSize(unit->code));
}

static void compile(Unit *unit, UnitOutput output)
{
    compiling = unit;
    if (verify(unit) && optimize(unit)) {
        if (output == OUTPUT_LLVM)
            print_llvm(unit);
        else if (output == OUTPUT_ASSEMBLY || unit->is_for_gpu)
            generate_code(unit, LLVMAssemblyFile);
        else
            generate_code(unit, LLVMObjectFile);
    }
    compiling = NULL;
    release_llvm(unit);
}

/* Compiling many */

typedef struct Queue {
    Unit *const *units;
    int count;
    UnitOutput output;
    Job *job;
    atomic_int next;
} Queue;

static void compile_queued(void *argument)
{
    Queue *queue = argument;
    for (int i = queue->next++; i < queue->count; i = queue->next++)
        compile(queue->units[i], queue->output);
}

static void *drain(void *argument)
{
    Queue *queue = argument;
    if (!job_run(queue->job, compile_queued, queue))
        queue->next = queue->count;
    return NULL;
}

int usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bool units_compile(Diag *diag, Unit *const *units, int count, UnitOutput output)
{
    Queue queue = {units, count, output, job_current(), 0};
    pthread_t threads[MOST_THREADS];
    int cores = usable_cores(), started = 0;
    /* This thread works too, and does everything if no other can be started. */
    while (started + 1 < cores && started + 1 < count && started < MOST_THREADS &&
           thread_start(&threads[started], drain, &queue))
        started++;
    drain(&queue);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    job_check();

    for (int i = 0; i < count; i++)
        if (units[i]->error.length)
            return diag_error(diag, NULL, "LLVM refused the generated code: %s",
                              text_string(&units[i]->error));
    return true;
}
