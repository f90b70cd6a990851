/* Creation and destruction of a context, and its table of strings. */
#include "ir/context.h"

#include "ir/builtin.h"

static void destroy(void *ctx)
{
    context_destroy(ctx);
}

Context *context_create(void)
{
    Context *ctx = job_alloc_owner(sizeof *ctx, destroy);
    Map empty = {.arena = &ctx->arena};
    *ctx = (Context){.strings = empty,
                     .dims = empty,
                     .types = empty,
                     .attrs = empty,
                     .ops_by_name = empty,
                     .next_index = FIRST_FRESH_INDEX};
    registry_add_dialect(ctx, &builtin_dialect);
    return ctx;
}

void context_destroy(Context *ctx)
{
    if (!ctx)
        return;
    for (int i = ctx->cleanups.count - 1; i >= 0; i--)
        ctx->cleanups.at[i].run(ctx->cleanups.at[i].object);
    arena_release(&ctx->arena);
    job_free(ctx);
}

void context_defer(Context *ctx, void (*run)(void *object), void *object)
{
    VEC_PUSH(&ctx->arena, &ctx->cleanups, (Cleanup){run, object});
}

static bool same_string(const void *member, const void *probe)
{
    return !strcmp(member, probe);
}

const char *intern(Context *ctx, const char *string)
{
    size_t length = strlen(string);
    uint64_t hash = hash_bytes(0, string, length);
    const char *found = set_find(&ctx->strings, hash, same_string, string);
    if (!found) {
        found = arena_copy(&ctx->arena, string, length);
        set_add(&ctx->strings, hash, found);
    }
    return found;
}
