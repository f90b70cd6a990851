/* A flag is recorded unless it is known to leave the engine as it is, so a new one needs a row here
 * only if it does that, or names a file. */
#include "frontend/driver/record/provenance.h"

#include "backend/backend.h"
#include "common/sha256.h"
#include "frontend/driver/files.h"
#include "frontend/driver/samples.h"
#include "ir/support/thread.h"

#include <dirent.h>
#include <stdlib.h>

static const char *const idle_flags[] = {
    "o",
    "report",
    "verify",
    "rtol",
    "atol",
    "print-before",
    "print-after",
    "print-after-all",
    "print-locations",
    "time-passes",
    "stats",
    "Rpass",
    "Rpass-missed",
    "verify-each",
    "verify-diagnostics",
    "test-vector",
};

typedef enum Naming { NAMES_FILE, NAMES_INPUT_AND_FILE, NAMES_SAMPLES, NAMES_COMMAND } Naming;

/* Their values hold paths. */
static const struct {
    const char *flag, *key;
    Naming naming;
} naming_flags[] = {
    {"rules", "rules", NAMES_FILE},
    {"tactics", "tactics", NAMES_FILE},
    {"plugin", "plugin", NAMES_FILE},
    {"bind", "bound-input", NAMES_INPUT_AND_FILE},
    {"calibrate", "calibration", NAMES_SAMPLES},
    {"metric", NULL, NAMES_COMMAND},
};

typedef struct InputFile {
    const char *path;
    Bytes contents; /* in place of the file, unless `at` is NULL */
    Sha256 hash;
} InputFile;

struct Provenance {
    Arena *arena;
    VEC(InputFile) inputs; /* the model, then the files of its weights */
    NameList entries;      /* keys and values in turn */
    pthread_t thread;
    bool has_thread;
};

/* A pipe has nothing left to read. */
static Sha256 hash_file(const char *path)
{
    Sha256 hash;
    return !path_is_device(path) && sha256_of_file(path, &hash) ? hash : (Sha256){"unknown"};
}

static void *hash_inputs(void *user)
{
    Provenance *p = user;
    for (int i = 0; i < p->inputs.count; i++) {
        InputFile *input = &p->inputs.at[i];
        input->hash = input->contents.at ? sha256_of(input->contents.at, input->contents.size)
                                         : hash_file(input->path);
    }
    return NULL;
}

static void wait_for_hashes(void *user)
{
    Provenance *p = user;
    if (p->has_thread)
        pthread_join(p->thread, NULL);
    p->has_thread = false;
}

Provenance *provenance_begin(const char *path, Bytes contents, NameList data_files, Arena *arena)
{
    Provenance *p = job_alloc_owner(sizeof *p, wait_for_hashes);
    p->arena = arena;
    VEC_PUSH(arena, &p->inputs, (InputFile){path, .contents = contents});
    for (int i = 0; i < data_files.count; i++)
        VEC_PUSH(arena, &p->inputs, (InputFile){.path = data_files.at[i]});
    p->has_thread = thread_start(&p->thread, hash_inputs, p);
    if (!p->has_thread)
        hash_inputs(p);
    return p;
}

void provenance_end(Provenance *provenance)
{
    if (provenance)
        wait_for_hashes(provenance);
    job_free(provenance);
}

static void add_entry(Provenance *p, const char *key, const char *value)
{
    VEC_PUSH(p->arena, &p->entries, key);
    VEC_PUSH(p->arena, &p->entries, arena_printf(p->arena, "%s", value));
}

/* Appends a line with the hash of each array in the folder, and in those `depth` below it. */
static void list_hashes(Arena *arena, const char *folder, int depth, Text *lines)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(arena, "%s/%s", folder, entries[i]->d_name);
        if (entries[i]->d_name[0] != '.' && path_is_array_file(path))
            text_printf(lines, "%s\n", hash_file(path).text);
        else if (entries[i]->d_name[0] != '.' && depth > 0)
            list_hashes(arena, path, depth - 1, lines);
        free(entries[i]);
    }
    free((void *)entries);
}

static Sha256 hash_samples(Arena *arena, const char *folder)
{
    Text lines = {0};
    list_hashes(arena, folder, 1, &lines);
    Sha256 hash = sha256_of(text_string(&lines), lines.length);
    text_release(&lines);
    return hash;
}

/* Records what the value names, and gives the part of it that holds no path, or NULL. */
static const char *add_named(Provenance *p, GivenFlag flag)
{
    for (int i = 0; flag.value && i < COUNT_OF(naming_flags); i++) {
        const char *key = naming_flags[i].key, *equals = strchr(flag.value, '=');
        if (strcmp(naming_flags[i].flag, flag.name) != 0)
            continue;
        switch (naming_flags[i].naming) {
        case NAMES_FILE: add_entry(p, key, hash_file(flag.value).text); break;
        case NAMES_SAMPLES: add_entry(p, key, hash_samples(p->arena, flag.value).text); break;
        case NAMES_INPUT_AND_FILE:
            add_entry(p, key, hash_file(equals + 1).text);
            return arena_printf(p->arena, "%.*s", (int)(equals - flag.value), flag.value);
        case NAMES_COMMAND: break;
        }
        return NULL;
    }
    return flag.value;
}

static void add_flags(Provenance *p, const CompileOptions *options)
{
    NameList idle = {(const char **)idle_flags, .count = COUNT_OF(idle_flags)};
    Text flags = {0};
    for (int i = 0; i < options->given.count; i++) {
        GivenFlag flag = options->given.at[i];
        /* Replaying the tactics must give the same bytes as finding them. */
        if (name_list_has(idle, flag.name) || (options->tune.tactics && !strcmp(flag.name, "tune")))
            continue;
        const char *value = add_named(p, flag);
        text_printf(&flags, "%s-%s%s%s", flags.length ? " " : "", flag.name, value ? "=" : "",
                    value ? value : "");
    }
    add_entry(p, "flags", text_finish(&flags, p->arena));
}

void provenance_write(Provenance *provenance, const CompileOptions *options, FILE *out)
{
    wait_for_hashes(provenance);
    add_entry(provenance, "gopt", GOPT_VERSION);
    add_entry(provenance, "llvm", backend_llvm_version());
    for (int i = 0; i < provenance->inputs.count; i++)
        add_entry(provenance, i ? "model-data" : "model", provenance->inputs.at[i].hash.text);
    add_flags(provenance, options);
    codec_put_strings(out, provenance->entries.at, provenance->entries.count);
}
