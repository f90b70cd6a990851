/* The same input and flags give the same bytes, so trial compilations stand for the real one, which
 * comes after them.
 *
 * A tolerance that suits -precision=f16 would hide most wrong rules. So unless the user gives one,
 * a lossy compilation is checked twice: closely without the lossy flags, and loosely with them. */
#include "frontend/driver/verify/verify.h"

#include "common/staged_file.h"
#include "frontend/driver/disabling.h"
#include "frontend/driver/page/atlas.h"
#include "frontend/driver/specialize.h"
#include "frontend/driver/verify/reduce.h"
#include "frontend/driver/weights.h"
#include "ir/muffle.h"
#include "ir/pass_manager.h"
#include "ir/text/printer.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_CULPRITS = 4, MOST_NAMED_NODES = 12 };

typedef struct Inquiry {
    Suspect suspect;
    Context *ctx;
    Arena *arena;
    const char *label; /* of the variant */
    bool is_lossy;     /* in any way, beside the reference */
} Inquiry;

static PRINTF_LIKE(2) void note(const Inquiry *q, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Text line = {0};
    text_add_printable(&line, arena_vprintf(q->arena, format, arguments));
    va_end(arguments);
    fprintf(q->suspect.options->log, "  %s\n", text_string(&line));
    text_release(&line);
}

static void add_shell_word(Text *text, const char *word)
{
    bool is_plain = true;
    for (const char *c = word; *c; c++)
        is_plain &= isalnum((unsigned char)*c) || strchr("-_=+,.:/", *c);
    text_add(text, is_plain ? "" : "'");
    for (const char *c = word; *c; c++)
        text_append(text, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    text_add(text, is_plain ? "" : "'");
}

static const char *describe(const Inquiry *q, const Culprit *culprit)
{
    static const char *const kinds[] = {[STEP_PASS] = "the pass",
                                        [STEP_CHANGE] = "one step of",
                                        [STEP_RULE] = "the rule",
                                        [STEP_SCHEDULE] = "the schedule"};
    Text text = {0};
    if (culprit->edit)
        text_printf(&text, "the `%s` that the file gives a %s kernel", culprit->edit,
                    culprit->name);
    else
        text_printf(&text, "%s %s", kinds[culprit->kind], culprit->name);
    int count = loc_part_count(culprit->loc);
    for (int i = 0; i < count && i < MOST_NAMED_NODES; i++)
        text_printf(&text, "%s%s", i ? ", " : ", at ",
                    place_name(q->ctx, loc_part(culprit->loc, i)));
    if (count > MOST_NAMED_NODES)
        text_printf(&text, " and %d more", count - MOST_NAMED_NODES);
    return text_finish(&text, q->arena);
}

/* Files of an earlier, larger sample must not stay. */
static bool write_arrays(const Inquiry *q, const char *folder, const char *role, Arrays arrays)
{
    for (int i = 0;; i++) {
        const char *path = arena_printf(q->arena, "%s/%s_%d.npy", folder, role, i);
        if (i >= arrays.count && unlink(path) != 0)
            return true;
        if (i >= arrays.count)
            continue;
        StagedFile file;
        ErrorText error;
        bool opened = staged_file_open(&file, path, &error);
        if (opened)
            npy_write(file.stream, &arrays.at[i]);
        if (!opened || !staged_file_commit(&file, &error))
            return diag_error(&q->ctx->diag, loc_file(q->arena, path, 0, 0), "%s", error.text);
    }
}

static bool write_sample(const Inquiry *q, const char *folder, const Case *sample)
{
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return diag_error(&q->ctx->diag, loc_file(q->arena, folder, 0, 0),
                          "cannot make the folder: %s", strerror(errno));
    return write_arrays(q, folder, "input", sample->inputs) &&
           write_arrays(q, folder, "output", sample->wanted);
}

/* The suspect may have fewer than the command line. */
static void add_lossy_flags(const Inquiry *q, Text *command)
{
    const PassOptions *pass = &q->suspect.pass;
    if (q->suspect.options->pass.fast && !pass->fast)
        text_add(command, " -O3");
    if (pass->precision && module_target(q->suspect.module)->arch == ARCH_NVPTX)
        text_printf(command, " -precision=%s", precision_name(pass->precision));
    for (int i = 0; i < pass->enabled.count; i++)
        text_printf(command, " -enable=%s", pass->enabled.at[i]);
}

static void write_reproducer(const Inquiry *q, const Reproducer *found)
{
    const CompileOptions *options = q->suspect.options;
    const char *stem = options->verify.stem, *path = arena_printf(q->arena, "%s.gir", stem);
    bool has_sample = found->sample.wanted.count;
    if (!print_module_to_file(found->module, LOCATIONS_NODES, path) ||
        (has_sample && !write_sample(q, stem, &found->sample)))
        return;
    Text command = {0};
    text_add(&command, "gopt ");
    add_shell_word(&command, path);
    for (int i = 0; i < options->verify.flags.count; i++) {
        text_add(&command, " ");
        add_shell_word(&command, options->verify.flags.at[i]);
    }
    add_lossy_flags(q, &command);
    text_add(&command, has_sample ? " -verify=" : " -verify");
    if (has_sample)
        add_shell_word(&command, stem);
    if (options->product == PRODUCT_ONNX) {
        text_add(&command, " -o ");
        add_shell_word(&command, arena_printf(q->arena, "%s.onnx", stem));
    }
    int count = 0;
    FOR_NESTED_OPS(op, module_body(found->module)->first)
        count += lies_in_function(op) && !op_has_trait(op, TRAIT_TERMINATOR);
    note(q, "this shows it in %d operation%s: %s", count, count == 1 ? "" : "s",
         text_finish(&command, q->arena));
}

/* Disables one culprit after another, until every case is right. */
static bool mend(const Inquiry *q, const Culprit *first, Suspect *mended, NameList *others)
{
    for (const char *name = culprit_flag_name(first, q->arena); name;) {
        disable_also(&mended->pass, name, q->arena);
        Muffle muffle;
        muffle_begin(&muffle, q->ctx, q->arena);
        Findings findings;
        Verdict verdict = examine(mended, q->arena, &findings);
        muffle_end(&muffle, q->ctx);
        Culprit next = {0};
        int found = mended->pass.disabled.count - q->suspect.pass.disabled.count;
        name = NULL;
        if (verdict == VERDICT_WRONG && found < MOST_CULPRITS &&
            find_culprit(mended, &findings.wrong, q->arena, &next)) {
            VEC_PUSH(q->arena, others, describe(q, &next));
            name = culprit_flag_name(&next, q->arena);
        }
        module_destroy(next.before);
        case_release(&findings.wrong);
        if (verdict == VERDICT_RIGHT)
            return true;
    }
    return false;
}

static void advise(const Inquiry *q, const Culprit *culprit, NameList disabled, bool suffices)
{
    Text names = {0};
    for (int i = q->suspect.pass.disabled.count; i < disabled.count; i++)
        text_printf(&names, "%s%s", names.length ? "," : "", disabled.at[i]);
    if (culprit->edit)
        note(q, "removing that `%s` avoids it", culprit->edit);
    else if (suffices)
        note(q, "-disable=%s avoids it", text_string(&names));
    else
        note(q, "-disable=%s is not enough to avoid it", text_string(&names));
    text_release(&names);
}

static void explain(const Inquiry *q, const Findings *findings)
{
    const Suspect *suspect = &q->suspect;
    Culprit culprit;
    if (!find_culprit(suspect, &findings->wrong, q->arena, &culprit)) {
        note(q, "no rewrite or schedule is to blame, since it differs without them too; %s",
             q->is_lossy           ? "the tolerance may be too tight for these flags"
             : findings->is_stored ? "check that the sample is this model's, or set -rtol and -atol"
                                   : "check -rtol and -atol, or else this is a fault in gopt");
        return;
    }
    Suspect mended = *suspect;
    NameList others = {0};
    bool suffices = mend(q, &culprit, &mended, &others);
    Reproducer found = reduce(suspect, mended.pass, &culprit, &findings->wrong);
    if (found.module && !culprit.ops.count)
        FOR_OPS(op, &module_body(found.module)->first->regions[0])
            if (op->next && !op_is(op, BUILTIN_CONSTANT))
                culprit.loc = loc_merge(q->arena, culprit.loc, op->loc);
    note(q, "the fault comes in with %s", describe(q, &culprit));
    if (found.module)
        write_reproducer(q, &found);
    else
        note(q, "no part of the model shows it by itself");
    for (int i = 0; i < others.count; i++)
        note(q, "without that, another comes in with %s", others.at[i]);
    advise(q, &culprit, mended.pass.disabled, suffices);
    case_release(&found.sample);
    module_destroy(found.module);
    module_destroy(culprit.before);
}

static bool inquire(const Inquiry *q, const char *stage)
{
    const Suspect *suspect = &q->suspect;
    Loc loc = module_body(suspect->module)->first->loc;
    stage = arena_printf(q->arena, "%s%s", stage, q->label);
    Findings f;
    Verdict verdict = examine(suspect, q->arena, &f);
    const char *against = f.is_stored ? "the stored outputs" : "-O0";
    if (verdict == VERDICT_WRONG) {
        diag_error(&q->ctx->diag, loc, "-verify%s, against %s on %s: %s", stage, against,
                   f.wrong.name, f.why);
        explain(q, &f);
    } else if (verdict == VERDICT_RIGHT && f.count) {
        if (!f.has_number)
            diag_warning(&q->ctx->diag, loc,
                         "-verify compared no number, since every output is NaN or empty; give it "
                         "fitting samples, as in -verify=DIR");
        fprintf(suspect->options->log,
                "verified%s against %s on %d %s%s; the relative error is %.2g\n", stage, against,
                f.count, suspect->folder ? "sample" : "random sample", f.count == 1 ? "" : "s",
                f.error);
    }
    if (verdict == VERDICT_RIGHT && f.skipped && suspect->ranges.count)
        diag_warning(&q->ctx->diag, loc, "-verify%s could not try %s", stage, f.skipped);
    case_release(&f.wrong);
    return verdict == VERDICT_RIGHT;
}

static bool is_lossy(const Module *module, const CompileOptions *all, PassOptions options)
{
    const Target *target = module_target(module);
    bool has_tf32 =
        all->product != PRODUCT_ONNX && target->arch == ARCH_NVPTX && target->sm >= FIRST_AMPERE;
    return options.fast || options.enabled.count ||
           (options.precision ? options.precision != PRECISION_F32 : has_tf32);
}

/* -O0 would round other weights, since it folds nothing into them. So both sides start from a copy
 * in which they are rounded already. NULL after a diagnostic. */
static Module *with_narrow_weights(const Module *module, PassOptions options, PassList passes,
                                   Arena *arena)
{
    Module *copy = module_copy(module, &(Map){.arena = arena});
    PassManager manager = {.options = options};
    Muffle muffle;
    muffle_begin(&muffle, copy->ctx, arena);
    bool fine = true;
    for (int i = 0; fine && i < passes.count; i++) {
        fine = pass_manager_run(&manager, passes.at[i], copy);
        if (passes.at[i] == &pass_narrow_weights || passes.at[i] == &pass_narrow_file_weights)
            break;
    }
    muffle_end(&muffle, copy->ctx);
    if (fine)
        return copy;
    diag_error(&copy->ctx->diag, NULL, "%s", muffle.message);
    module_destroy(copy);
    return NULL;
}

static bool inquire_twice(Inquiry *q, const Module *original, PassList passes)
{
    Suspect *suspect = &q->suspect;
    Inquiry exact = *q;
    exact.suspect.module = original ? original : suspect->module;
    exact.is_lossy = exact.suspect.is_lossy = exact.suspect.pass.fast = false;
    exact.suspect.pass.enabled = (NameList){0};
    exact.suspect.pass.weights = (WeightFormat){0};
    exact.suspect.pass.precision =
        suspect->options->product == PRODUCT_ONNX ? PRECISION_DEFAULT : PRECISION_F32;
    if (!inquire(&exact, " without the lossy flags"))
        return false;

    Module *copy = NULL;
    if (suspect->pass.weights.elem) {
        if (!(suspect->module = copy =
                  with_narrow_weights(suspect->module, suspect->pass, passes, q->arena)))
            return false;
        suspect->pass.weights = (WeightFormat){0};
    }
    /* How far narrowing moves a model is for -calibrate and -max-error to judge. */
    suspect->ignores_stored = original || copy;
    bool fine =
        inquire(q, suspect->ignores_stored ? " the narrowed model" : " with the lossy flags");
    module_destroy(copy);
    return fine;
}

static bool verify_variant(const Variants *variants, const Variant *variant, const Module *original,
                           const Samples *samples, PassList passes)
{
    const Module *module = variant->module;
    const CompileOptions *options = variants->options;
    PassOptions pass = variants->pass;
    Arena arena = {0};
    Inquiry q = {{module, options, pass, is_lossy(module, options, pass),
                  .folder = samples ? options->verify.folder : NULL,
                  samples ? *samples : (Samples){0}, variant->ranges},
                 module->ctx,
                 &arena,
                 .label = variant->label};
    q.is_lossy = q.suspect.is_lossy || original || pass.weights.elem;
    bool twice =
        q.is_lossy && !options->verify.has_tolerance && module_level(module) == LEVEL_GRAPH;
    Module *own = original ? module_copy(original, &(Map){.arena = &arena}) : NULL;
    q.suspect.original = twice ? NULL : own;
    bool fine = (!own || variant_apply(variant, own)) &&
                (twice ? inquire_twice(&q, own, passes) : inquire(&q, ""));
    module_destroy(own);
    arena_release(&arena);
    return fine;
}

/* Gives each variant the samples that the engine would. */
static bool deal_samples(const Variants *variants, const Op *func, Samples *hands)
{
    Arena *arena = variants->arena;
    Samples all;
    if (!samples_find(func, variants->options->verify.folder, arena, &all))
        return false;
    for (const Sample *sample = all.at; sample < all.at + all.count; sample++) {
        Arrays inputs = {0};
        const Variant *variant = sample_read_inputs(func, *sample, &inputs)
                                     ? variants_pick(variants, func, *sample, inputs)
                                     : NULL;
        arrays_release(&inputs);
        if (!variant)
            return false;
        VEC_PUSH(arena, &hands[variant - variants->list.at], *sample);
    }
    return true;
}

bool verify_compilation(const Variants *variants, const Module *model, bool is_narrowed,
                        PassList passes)
{
    const Op *func = module_body(model)->first;
    if (!func || func->next)
        return diag_error(&model->ctx->diag, model->op->loc, "-verify needs just one function");
    if (!require_ranked_inputs(model))
        return false;
    const Module *original = is_narrowed ? model : NULL;
    const char *folder = variants->options->verify.folder;
    if (!variants->profiles.count)
        return verify_variant(variants, variants->list.at, original, folder ? &(Samples){0} : NULL,
                              passes);
    Samples *hands = ARENA_NEW(variants->arena, Samples, variants->list.count);
    bool fine = !folder || deal_samples(variants, func, hands);
    for (int i = 0; fine && i < variants->list.count; i++)
        fine = (!hands[i].count ||
                verify_variant(variants, &variants->list.at[i], original, &hands[i], passes)) &&
               verify_variant(variants, &variants->list.at[i], original, NULL, passes);
    return fine;
}
