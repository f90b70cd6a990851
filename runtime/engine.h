/* An open engine, as sessions see it. */
#ifndef GOPT_RUNTIME_ENGINE_H
#define GOPT_RUNTIME_ENGINE_H

#include "runtime/code.h"
#include "runtime/cuda/device.h"
#include "runtime/plugins.h"
#include "runtime/profiles.h"
#include "runtime/state.h"

#include <stdatomic.h>

/* The public description of an input or output, and the arrays that it points to. */
typedef struct TensorDescription {
    GoptTensorInfo info;
    int64_t shape[GOPT_MAX_RANK];
    const char *dim_names[GOPT_MAX_RANK];
} TensorDescription;

struct GoptEngine {
    atomic_int references; /* the opener's, and one a session; gopt_engine_close drops one */
    EngineFile file;
    LoadedCode code;
    GpuDevices gpus;
    Profiles profiles;
    Plugins plugins;
    TensorDescription *inputs;
    TensorDescription *outputs;
    EngineState *states;
    int32_t state_count;
};

#endif
