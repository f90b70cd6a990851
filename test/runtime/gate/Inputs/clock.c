/* Makes times exact. As a preloaded library this is a clock that stands still, and as a plugin it
 * is an operator that moves that clock on. The plugin's copy finds the preloaded one's globals. */
#include <gopt-plugin.h>

#include <string.h>
#include <time.h>

int64_t fake_microseconds, fake_sessions;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){fake_microseconds / 1000000, fake_microseconds % 1000000 * 1000};
    return 0;
}

/* `microseconds` is a list of two, which successive sessions take in turn. */
static const char *shape(GoptNode *node)
{
    memcpy(node->parameters, node->attribute(node, "microseconds").ints, sizeof(int64_t[2]));
    node->outputs[0] = (GoptShape){GOPT_FLOAT32, 1, {node->number(node, 0)}};
    return NULL;
}

static const char *run(const GoptKernelCall *call)
{
    int64_t *choices = (int64_t *)call->parameters;
    if (!*call->context)
        *call->context = &choices[choices[0] != choices[1] && fake_sessions++ % 2];
    fake_microseconds += *(int64_t *)*call->context;
    return NULL;
}

static const GoptOperator spend = {"test", "Spend", shape, .run = run};
const GoptPlugin gopt_plugin = {GOPT_PLUGIN_VERSION, 1, &spend};
