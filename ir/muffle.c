/* The context gets a Diag of its own for the time. */
#include "ir/muffle.h"

static void keep_message(void *user, Severity severity, Loc loc, const char *message)
{
    (void)severity;
    (void)loc;
    Muffle *muffle = user;
    muffle->message = arena_printf(muffle->arena, "%s", message);
}

void muffle_begin(Muffle *muffle, Context *ctx, Arena *arena)
{
    *muffle = (Muffle){.outer = ctx->diag, .arena = arena};
    ctx->diag = (Diag){.handler = keep_message, .user = muffle};
}

void muffle_end(Muffle *muffle, Context *ctx)
{
    muffle->met_limit = ctx->diag.met_limit;
    ctx->diag = muffle->outer;
}
