/* For overhead.py: linked into a copy of the Python extension, it times what that spends in the C
 * API.
 */
#include "common/clock.h"
#include "runtime/gopt-runtime.h"

__attribute__((visibility("default"))) int64_t nanoseconds_in_c;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
GoptStatus __real_gopt_session_plan(GoptSession *), __wrap_gopt_session_plan(GoptSession *);
GoptStatus __real_gopt_session_run(GoptSession *), __wrap_gopt_session_run(GoptSession *);

static GoptStatus timed(GoptStatus (*step)(GoptSession *), GoptSession *session)
{
    int64_t start = now_ns();
    GoptStatus status = step(session);
    nanoseconds_in_c += now_ns() - start;
    return status;
}

GoptStatus __wrap_gopt_session_plan(GoptSession *session)
{
    return timed(__real_gopt_session_plan, session);
}

GoptStatus __wrap_gopt_session_run(GoptSession *session)
{
    return timed(__real_gopt_session_run, session);
}
/* NOLINTEND(bugprone-reserved-identifier) */
