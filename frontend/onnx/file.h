/* What a file is when it is not ONNX. */
#ifndef GOPT_FRONTEND_ONNX_FILE_H
#define GOPT_FRONTEND_ONNX_FILE_H

#include "ir/mapping.h"

/* If the file only stands for one that was never downloaded, says so; otherwise NULL. */
const char *file_as_placeholder(Bytes contents);
/* If the file is recognizably not a model, says what it is; otherwise NULL. */
const char *file_as_other_format(Bytes contents);

#endif
