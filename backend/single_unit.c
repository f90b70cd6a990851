/* What is translated as one unit, and needs no linker: listings, and object files. */
#include "backend/backend.h"

#include "backend/cpu/cpu.h"
#include "backend/gpu/gpu.h"
#include "backend/header.h"
#include "backend/weights.h"

/* Code reaches the other sections of a program by offsets of 32 bits. */
enum { MOST_OBJECT_WEIGHTS = 1 << 30 };

typedef struct Single {
    Program program;
    Catalog catalog;
    Unit *unit;
    uint64_t weight_bytes;
    Text *weights; /* NULL if they are only counted */
} Single;

/* Gives the offset that the weight would have in an engine. */
static bool take_weight(void *user, const void *bytes, size_t size, uint64_t *offset)
{
    static const char zeros[GOPT_ALIGNMENT];
    Single *single = user;
    *offset = single->weight_bytes;
    single->weight_bytes += size + -size % GOPT_ALIGNMENT;
    if (!single->weights)
        return true;
    if (single->weight_bytes > MOST_OBJECT_WEIGHTS)
        return op_error(single->program.func,
                        "an object file can hold 1 GiB of weights; write an engine instead");
    text_append(single->weights, bytes, size);
    text_append(single->weights, zeros, -size % GOPT_ALIGNMENT);
    return true;
}

static bool translate(Single *single, const Module *module)
{
    Program *program = &single->program;
    catalog_open(&single->catalog);
    if (!program_open(program, module, &single->catalog) ||
        !weights_place(program, take_weight, single))
        return false;
    Unit *unit = single->unit = unit_create(&module->ctx->diag, program->target, true);
    if (!unit)
        return false;
    for (int i = 0; i < program->gpu_kernels.count; i++)
        gpu_emit_kernel(program, unit, program->gpu_kernels.at[i]);
    for (int i = 0; !unit->is_for_gpu && i < program->cpu_kernels.count; i++)
        cpu_emit_kernel(program, unit, program->cpu_kernels.at[i]);
    if (!unit->is_for_gpu)
        cpu_emit_entry(program, unit);
    return true;
}

static bool compile(Single *single, UnitOutput output, Text *out)
{
    if (!units_compile(&single->program.ctx->diag, &single->unit, 1, output))
        return false;
    text_append(out, single->unit->output.data, single->unit->output.length);
    return true;
}

static void release(Single *single)
{
    unit_destroy(single->unit);
    program_close(&single->program);
    catalog_close(&single->catalog);
}

static bool print(const Module *module, UnitOutput output, Text *out)
{
    Single single = {0};
    bool ok = translate(&single, module) && compile(&single, output, out);
    release(&single);
    return ok;
}

bool backend_print_llvm(const Module *module, Text *out)
{
    return print(module, OUTPUT_LLVM, out);
}

bool backend_print_assembly(const Module *module, Text *out)
{
    return print(module, OUTPUT_ASSEMBLY, out);
}

/* Only the entry and the weights get names outside, so that models can share a program. */
static void export_symbols(Single *single, const char *prefix)
{
    Unit *unit = single->unit;
    Arena *arena = &single->program.arena;
    LLVMValueRef entry = LLVMGetNamedFunction(unit->module, GOPT_ENTRY_NAME);
    for (LLVMValueRef f = LLVMGetFirstFunction(unit->module); f; f = LLVMGetNextFunction(f)) {
        if (f == entry || LLVMIsDeclaration(f))
            continue;
        LLVMSetVisibility(f, LLVMDefaultVisibility);
        LLVMSetLinkage(f, LLVMInternalLinkage);
    }
    const char *name = arena_printf(arena, "%s" ENTRY_SUFFIX, prefix);
    LLVMSetValueName2(entry, name, strlen(name));

    LLVMValueRef bytes = LLVMConstStringInContext2(unit->context, text_string(single->weights),
                                                   single->weights->length, false);
    LLVMValueRef weights = LLVMAddGlobal(unit->module, LLVMTypeOf(bytes),
                                         arena_printf(arena, "%s" WEIGHTS_SUFFIX, prefix));
    LLVMSetInitializer(weights, bytes);
    LLVMSetGlobalConstant(weights, true);
    LLVMSetAlignment(weights, GOPT_ALIGNMENT);
    LLVMSetSection(weights, ".rodata.gopt_weights");
    text_release(single->weights);
}

bool backend_make_object(const Module *module, const char *prefix, Text *object, Text *header)
{
    Text weights = {0};
    Single single = {.weights = &weights};
    const Target *target = module_target(module);
    if (target && target->arch == ARCH_NVPTX)
        return op_error(module->op, "an object file is for CPUs, but the target is %s",
                        target->name);
    bool ok = translate(&single, module);
    if (ok && single.program.image_decoder)
        ok = diag_error(&module->ctx->diag, single.program.image_decoder->loc,
                        "ImageDecoder needs the runtime, so an object file cannot hold it; write "
                        "an engine instead");
    if (ok && single.program.catalog->operators.strings.count)
        ok = op_error(module->op, "plugins need the runtime, so an object file cannot call them; "
                                  "write an engine instead");
    if (ok) {
        export_symbols(&single, prefix);
        header_write(&single.program, prefix, header);
    }
    ok = ok && compile(&single, OUTPUT_OBJECT, object);
    text_release(&weights);
    release(&single);
    return ok;
}
