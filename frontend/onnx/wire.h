/* Checks a protocol buffer before protobuf-c sees it.
 *
 * protobuf-c says nothing about why it fails, copies every weight, recurses without limit, takes
 * quadratic time over a repeated singular message, and cuts strings at a NUL. So the file is first
 * walked, guided by protobuf-c's own descriptors, and rewritten into a slim message that is safe to
 * decode. */
#ifndef GOPT_FRONTEND_ONNX_WIRE_H
#define GOPT_FRONTEND_ONNX_WIRE_H

#include "frontend/onnx/file.h"

#include <protobuf-c/protobuf-c.h>

#define HIDDEN_NUL "\xc0\x80" /* which UTF-8 leaves unused */

/* Appends the message in `file` to `slim` with two changes: every `bytes` field holds a Bytes that
 * refers to the file, and a NUL in a string becomes HIDDEN_NUL. Reports a
 * fault, with its offset, at `loc`. */
bool wire_slim(Diag *diag, Loc loc, const ProtobufCMessageDescriptor *type, Bytes file, Text *slim);

/* Makes the `bytes` fields of a decoded slim message point into the file. */
void wire_resolve(ProtobufCMessage *message);

#endif
