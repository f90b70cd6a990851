/* From a graph to the contents of a simplified ONNX file. */
#ifndef GOPT_FRONTEND_DRIVER_SIMPLIFIED_H
#define GOPT_FRONTEND_DRIVER_SIMPLIFIED_H

#include "frontend/driver/options.h"

/* Runs the passes for export, unwatched. The module can only be destroyed afterwards. NULL after a
 * diagnostic. */
EncodedModel *simplify_and_encode(Module *module, const CompileOptions *options);

/* Takes over `model`, and gives one that a further turn would leave as it is. */
EncodedModel *settle_model(Context *ctx, EncodedModel *model, const CompileOptions *options);

#endif
