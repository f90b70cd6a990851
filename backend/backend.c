/* The steps of the back end: survey the function, place its weights, translate it into units,
 * compile those, link them, and write the engine. */
#include "backend/backend.h"

#include "backend/cpu/cpu.h"
#include "backend/demands.h"
#include "backend/gpu/assemble.h"
#include "backend/gpu/gpu.h"
#include "backend/link.h"
#include "backend/tables.h"
#include "backend/weights.h"
#include "runtime/format/writer.h"

#include <stdlib.h>

/* A unit takes kernels until it has this many operations: enough to repay setting up LLVM, and few
 * enough to keep many cores busy. The split must not depend on the machine, or the engine would. */
enum { UNIT_OPERATIONS = 1500 };

typedef struct Annex {
    EngineSectionKind kind;
    FILE *stream;
    char *data;
    size_t bytes;
} Annex;

/* That of one variant. */
typedef struct Build {
    EngineBuild *engine;
    Program *program;
    Diag *diag;
} Build;

typedef VEC(Unit *) UnitList;

struct EngineBuild {
    const char *path;
    EngineWriter *writer;
    Catalog catalog;
    int64_t weight_bytes;
    VEC(EngineCode) codes;
    VEC(Annex *) annexes;

    /* What has been staged for the current target. */
    VEC(Program *) variants;
    UnitList cpu_units, gpu_units;
    bool decodes_images;
};

static void release_staged(EngineBuild *engine)
{
    for (int i = 0; i < engine->cpu_units.count; i++)
        unit_destroy(engine->cpu_units.at[i]);
    for (int i = 0; i < engine->gpu_units.count; i++)
        unit_destroy(engine->gpu_units.at[i]);
    for (int i = 0; i < engine->variants.count; i++)
        program_close(engine->variants.at[i]);
    engine->cpu_units.count = engine->gpu_units.count = engine->variants.count = 0;
}

static Unit *add_unit(Build *build, const Target *target, bool optimize)
{
    EngineBuild *engine = build->engine;
    UnitList *units = target->arch == ARCH_NVPTX ? &engine->gpu_units : &engine->cpu_units;
    Unit *unit = unit_create(build->diag, target, optimize);
    if (unit)
        VEC_PUSH(&engine->catalog.arena, units, unit);
    return unit;
}

static void emit_kernel(Program *program, Unit *unit, const Kernel *kernel)
{
    if (unit->is_for_gpu)
        gpu_emit_kernel(program, unit, kernel);
    else
        cpu_emit_kernel(program, unit, kernel);
}

static bool report_writer(Build *build, const ErrorText *error)
{
    Loc file = loc_file(&build->program->ctx->arena, build->engine->path, 0, 0);
    return diag_error(build->diag, file, "%s", error->text);
}

static bool open_writer(Build *build)
{
    ErrorText error;
    if (!build->engine->writer)
        build->engine->writer = engine_writer_open(build->engine->path, &error);
    return build->engine->writer || report_writer(build, &error);
}

static bool write_weight(void *user, const void *bytes, size_t size, uint64_t *offset)
{
    Build *build = user;
    ErrorText error;
    build->engine->weight_bytes += (int64_t)size;
    return engine_writer_add_weight(build->engine->writer, bytes, size, offset, &error) ||
           report_writer(build, &error);
}

static int count_operations(const Op *root)
{
    int count = 0;
    FOR_NESTED_OPS(op, root)
        count++;
    return count;
}

static bool translate_kernels(Build *build, const Target *target, KernelList kernels)
{
    Unit *unit = NULL;
    int room = 0;
    for (int i = 0; i < kernels.count; i++) {
        if (room <= 0) {
            unit = add_unit(build, target, true);
            if (!unit)
                return false;
            room = UNIT_OPERATIONS;
        }
        kernels.at[i]->unit = build->engine->gpu_units.count - 1;
        emit_kernel(build->program, unit, kernels.at[i]);
        room -= count_operations(kernels.at[i]->op);
    }
    return true;
}

static bool translate_into_units(Build *build)
{
    Program *program = build->program;
    if (!translate_kernels(build, program->target, program->gpu_kernels))
        return false;
    if (!translate_kernels(build, program->host, program->cpu_kernels))
        return false;
    Unit *unit = add_unit(build, program->host, cpu_entry_computes(program));
    if (unit)
        cpu_emit_entry(program, unit);
    return unit != NULL;
}

/* The units from those numbers on are compiled together, to keep all cores busy. */
static bool compile_units(Build *build, int first_cpu, int first_gpu)
{
    UnitList cpu = build->engine->cpu_units, gpu = build->engine->gpu_units, all = {0};
    for (int i = first_gpu; i < gpu.count; i++)
        VEC_PUSH(&build->program->arena, &all, gpu.at[i]);
    for (int i = first_cpu; i < cpu.count; i++)
        VEC_PUSH(&build->program->arena, &all, cpu.at[i]);
    return units_compile(build->diag, all.at, all.count, OUTPUT_OBJECT) &&
           assemble_units(build->diag, build->program->target, all.at, gpu.count - first_gpu);
}

static bool add_dispatch(Build *build, const char *refusal)
{
    EngineBuild *engine = build->engine;
    Unit *unit = add_unit(build, build->program->host, false);
    if (unit)
        cpu_emit_dispatch(engine->variants.at, engine->variants.count, unit, refusal);
    return unit && units_compile(build->diag, &unit, 1, OUTPUT_OBJECT);
}

static void keep_code(const Build *build, const Text *image)
{
    Arena *arena = &build->engine->catalog.arena;
    EngineCode code = tables_describe_code(build->program->host, image);
    code.image = arena_copy(arena, code.image, code.image_bytes);
    VEC_PUSH(arena, &build->engine->codes, code);
}

static bool commit(Build *build)
{
    EngineBuild *engine = build->engine;
    EngineTables tables = tables_describe(build->program);
    if (build->program->target->arch == ARCH_NVPTX)
        tables.gpu = tables_describe_gpu(engine->variants.at, engine->variants.count,
                                         engine->gpu_units.at, engine->gpu_units.count);
    tables.decodes_images = engine->decodes_images;
    demands_describe(engine, build->program);
    EngineAnnex *annexes = ARENA_NEW(&build->program->arena, EngineAnnex, engine->annexes.count);
    tables.annexes = annexes;
    for (int i = 0; i < engine->annexes.count; i++) {
        const Annex *annex = engine->annexes.at[i];
        if (fflush(annex->stream) != 0 || ferror(annex->stream))
            return diag_error(build->diag, NULL, "out of memory");
        annexes[tables.annex_count++] = (EngineAnnex){annex->kind, annex->data, annex->bytes};
    }
    ErrorText error;
    bool ok = engine_writer_commit(engine->writer, &tables, engine->codes.at, engine->codes.count,
                                   &error);
    engine->writer = NULL;
    return ok || report_writer(build, &error);
}

static void free_engine(void *engine)
{
    backend_engine_free(engine);
}

EngineBuild *backend_engine_begin(const char *path)
{
    EngineBuild *engine = job_alloc_owner(sizeof *engine, free_engine);
    engine->path = path;
    catalog_open(&engine->catalog);
    return engine;
}

bool backend_engine_stage(EngineBuild *engine, const Module *module, SizeRanges ranges)
{
    Arena *arena = &engine->catalog.arena;
    Build build = {engine, ARENA_NEW(arena, Program, 1), &module->ctx->diag};
    const Program *previous =
        engine->variants.count ? engine->variants.at[engine->variants.count - 1] : NULL;
    int first_cpu = engine->cpu_units.count, first_gpu = engine->gpu_units.count;
    VEC_PUSH(arena, &engine->variants, build.program);
    bool ok = program_open_variant(build.program, module, &engine->catalog, ranges, previous) &&
              open_writer(&build) && weights_place(build.program, write_weight, &build) &&
              translate_into_units(&build) && compile_units(&build, first_cpu, first_gpu);
    engine->decodes_images |= build.program->image_decoder != NULL;
    return ok;
}

int64_t backend_engine_weight_bytes(const EngineBuild *engine)
{
    return engine->weight_bytes;
}

bool backend_engine_link(EngineBuild *engine, const char *refusal, bool is_last)
{
    Program *first = engine->variants.at[0];
    Build build = {engine, first, &first->ctx->diag};
    Text image = {0};
    bool ok = (!first->ranges.count || add_dispatch(&build, refusal)) &&
              link_units(build.diag, engine->cpu_units.at, engine->cpu_units.count, &image);
    if (ok)
        keep_code(&build, &image);
    ok = ok && (!is_last || commit(&build));
    text_release(&image);
    release_staged(engine);
    return ok;
}

bool backend_engine_add(EngineBuild *engine, const Module *module, bool is_last)
{
    return backend_engine_stage(engine, module, (SizeRanges){0}) &&
           backend_engine_link(engine, NULL, is_last);
}

void backend_engine_free(EngineBuild *engine)
{
    release_staged(engine);
    engine_writer_abandon(engine->writer);
    for (int i = 0; i < engine->annexes.count; i++) {
        fclose(engine->annexes.at[i]->stream);
        free(engine->annexes.at[i]->data);
    }
    catalog_close(&engine->catalog);
    job_free(engine);
}

FILE *backend_engine_annex(EngineBuild *engine, EngineSectionKind kind)
{
    Annex *annex = ARENA_NEW(&engine->catalog.arena, Annex, 1);
    annex->kind = kind;
    VEC_PUSH(&engine->catalog.arena, &engine->annexes, annex);
    annex->stream = open_memstream(&annex->data, &annex->bytes);
    if (!annex->stream) {
        engine->annexes.count--;
        job_out_of_memory();
    }
    return annex->stream;
}

const char *backend_llvm_version(void)
{
    return GOPT_LLVM_VERSION;
}
