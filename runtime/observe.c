/* An observed session swaps the launchers in its call for ones that take the time, so that a
 * session that is not observed pays nothing. */
#include "common/clock.h"
#include "runtime/session.h"
#include "runtime/status.h"

static void tell(const GoptSession *session, int64_t start, bool on_device)
{
    const EngineTables *tables = session->tables;
    int64_t label = session->call.label;
    GoptKernelEvent event = {label >= 0 && label < tables->label_count ? tables->labels[label] : "",
                             start, now_ns(), session->call.flops, on_device};
    session->observation.observer(session->observation.user, &event);
}

static void launch(void *context, GoptKernel *kernel, const void *arguments, int64_t tasks,
                   int64_t claim)
{
    GoptSession *session = context;
    int64_t start = now_ns();
    thread_pool_launch(session->pool, kernel, arguments, tasks, claim);
    tell(session, start, false);
}

static void copy(void *context, void *to, const void *from, int64_t bytes, int64_t to_device)
{
    const GoptCall *plain = &((GoptSession *)context)->observation.plain;
    plain->copy(plain->queue, to, from, bytes, to_device);
}

static void wait(void *context)
{
    const GoptCall *plain = &((GoptSession *)context)->observation.plain;
    plain->wait(plain->queue);
}

static void launch_on_device(void *context, int64_t kernel, int64_t blocks,
                             const uint64_t *parameters, int64_t count)
{
    const GoptCall *plain = &((GoptSession *)context)->observation.plain;
    wait(context);
    int64_t start = now_ns();
    plain->launch_on_device(plain->queue, kernel, blocks, parameters, count);
    wait(context);
    tell(context, start, true);
}

static void take_launchers(GoptCall *call, const GoptCall *from)
{
    call->launch = from->launch;
    call->pool = from->pool;
    call->launch_on_device = from->launch_on_device;
    call->copy = from->copy;
    call->wait = from->wait;
    call->queue = from->queue;
}

GoptStatus gopt_session_observe(GoptSession *session, GoptObserver *observer, void *user)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    Observation *observation = &session->observation;
    if (!observation->observer)
        observation->plain = session->call;
    GoptCall timed = {.launch = launch,
                      .pool = session,
                      .launch_on_device = launch_on_device,
                      .copy = copy,
                      .wait = wait,
                      .queue = session};
    take_launchers(&session->call, observer ? &timed : &observation->plain);
    observation->observer = observer;
    observation->user = user;
    return GOPT_OK;
}
