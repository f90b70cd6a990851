/* Meet(pipes) writes a byte to the first descriptor, and then waits for one from the second. */
#include <gopt-plugin.h>

#include <poll.h>
#include <unistd.h>

enum { PATIENCE_MS = 60 * 1000 };

static const char *meet_shape(GoptNode *node)
{
    node->outputs[0] = node->inputs[0];
    return NULL;
}

static const char *meet_run(const GoptKernelCall *call)
{
    const int *pipes = call->inputs[0].data;
    char byte = 0;
    if (pipes[0] < 0)
        return NULL;
    struct pollfd reply = {pipes[1], .events = POLLIN};
    int met = write(pipes[0], &byte, 1) == 1 && poll(&reply, 1, PATIENCE_MS) == 1 &&
              read(pipes[1], &byte, 1) == 1;
    return met ? NULL : "nobody came";
}

static const GoptOperator meet = {"test", "Meet", meet_shape, .run = meet_run};

const GoptPlugin gopt_plugin = {GOPT_PLUGIN_VERSION, 1, &meet};
