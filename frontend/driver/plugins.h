/* -plugin: gives definitions to operators that gopt does not know. */
#ifndef GOPT_FRONTEND_DRIVER_PLUGINS_H
#define GOPT_FRONTEND_DRIVER_PLUGINS_H

#include "frontend/driver/options.h"

/* Loads the plugins, for as long as the module's context lives. Each graph.Opaque that one of them
 * has then expands to a flow.custom. Failures are reported. */
bool bind_plugins(Module *module, const CompileOptions *options);

#endif
