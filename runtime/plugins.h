/* The custom operators of an engine, and the calls that its code makes to them. */
#ifndef GOPT_RUNTIME_PLUGINS_H
#define GOPT_RUNTIME_PLUGINS_H

#include "runtime/format/reader.h"
#include "runtime/plugin_file.h"

typedef struct EngineOperator {
    const char *name; /* DOMAIN::NAME */
    const GoptOperator *entry;
} EngineOperator;

typedef struct Plugins {
    PluginFile *files;
    int file_count;
    EngineOperator *operators;
    int32_t operator_count;
} Plugins;

/* Of `paths`, which may be NULL, it loads just those that the engine asks for by their hash. Close
 * them even after a failure. */
GoptStatus plugins_open(Plugins *plugins, const EngineFile *file, const char *const *paths);
void plugins_close(Plugins *plugins);

/* For GoptCall. It leaves the reason for a failure in the session's `failure`. */
void *plugins_call(void *context, int64_t number, const void *parameters, const void *tensors,
                   int64_t input_count, int64_t output_count, int64_t on_device);
/* Has the operators release the contexts that they keep in the session. */
void plugins_end_session(GoptSession *session);

#endif
