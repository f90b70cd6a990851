/* libgopt-runtime: runs the engines that gopt compiles.
 *
 * An engine is immutable, and threads may share it. A session holds one caller's memory and worker
 * threads, and is used by one thread at a time. No function prints or exits, and a failure leaves
 * the engine and the session usable. An engine holds native code: open only those that you trust.
 */
#ifndef GOPT_RUNTIME_H
#define GOPT_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum GoptStatus {
    GOPT_OK = 0,
    GOPT_ERROR_ARGUMENT = 1,    /* a null pointer, a bad index or name, or a call out of order */
    GOPT_ERROR_SYSTEM = 2,      /* a file, a mapping or a thread was refused */
    GOPT_ERROR_MEMORY = 3,      /* an allocation failed */
    GOPT_ERROR_ENGINE = 4,      /* not an engine, of another version, or damaged */
    GOPT_ERROR_UNSUPPORTED = 5, /* this CPU, GPU or driver cannot run the engine's code */
    GOPT_ERROR_INPUT = 6,       /* an input is missing, or its type or shape is wrong */
    GOPT_ERROR_FAULT = 7,       /* a check in the model failed: on sizes, or on an index */
    GOPT_ERROR_DEVICE = 8, /* the GPU or its driver failed, perhaps for the rest of the process */
    GOPT_ERROR_UNTRUSTED = 9, /* the signature is missing, or is not that of a trusted key */
    GOPT_ERROR_PLUGIN = 10,   /* a plugin is missing, has changed, or has reported a failure */
} GoptStatus;

/* ONNX's element type numbers. Types narrower than a byte take a byte for each element, and lie
 * in its low bits. */
typedef enum GoptType {
    GOPT_FLOAT32 = 1,
    GOPT_UINT8 = 2,
    GOPT_INT8 = 3,
    GOPT_UINT16 = 4,
    GOPT_INT16 = 5,
    GOPT_INT32 = 6,
    GOPT_INT64 = 7,
    GOPT_BOOL = 9, /* a byte that is 0 or 1 */
    GOPT_FLOAT16 = 10,
    GOPT_FLOAT64 = 11,
    GOPT_UINT32 = 12,
    GOPT_UINT64 = 13,
    GOPT_BFLOAT16 = 16,
    GOPT_FLOAT8_E4M3FN = 17,
    GOPT_FLOAT8_E4M3FNUZ = 18,
    GOPT_FLOAT8_E5M2 = 19,
    GOPT_FLOAT8_E5M2FNUZ = 20,
    GOPT_UINT4 = 21,
    GOPT_INT4 = 22,
    GOPT_FLOAT4_E2M1FN = 23,
    GOPT_FLOAT8_E8M0FNU = 24,
    GOPT_UINT2 = 25,
    GOPT_INT2 = 26,
    GOPT_FLOAT6_E2M3FN = 27,
    GOPT_FLOAT6_E3M2FN = 28,
} GoptType;

typedef struct GoptEngine GoptEngine;
typedef struct GoptSession GoptSession;

/* The message of this thread's latest failure. It stays valid until the next one. */
const char *gopt_last_error(void);

const char *gopt_runtime_version(void);

/* NULL and 0 for a number that is not a GoptType. */
const char *gopt_type_name(GoptType type);
size_t gopt_type_size(GoptType type);

/* Engines */

typedef struct GoptOpenOptions {
    size_t size;              /* sizeof(GoptOpenOptions) */
    int skip_weight_checksum; /* open without reading the weights; all else is still checked */
    /* NULL, or the text of minisign's public key file, or of several, or just their lines of
     * Base64. Then PATH.minisig must be a signature of the engine by one of them. The engine is
     * read into private memory, and checked there in full, before any of its code is loaded. */
    const char *trusted_key;
    /* NULL, or paths of plugins, ending with NULL. One is loaded only if the engine has its
     * SHA-256. */
    const char *const *plugins;
} GoptOpenOptions;

/* The file is mapped: while it is open it may be replaced or deleted, but not written to. */
GoptStatus gopt_engine_open(const char *path, const GoptOpenOptions *options_or_null,
                            GoptEngine **engine);

/* Takes NULL too. Sessions that still exist keep the engine alive. */
void gopt_engine_close(GoptEngine *engine);

enum { GOPT_DYNAMIC = -1 };

/* Owned by the engine. Later versions may add fields at the end. */
typedef struct GoptTensorInfo {
    const char *name;
    GoptType type;
    int rank;
    const int64_t *shape; /* GOPT_DYNAMIC for a size that is not fixed */
    /* For each dynamic size, an input's symbol or an output's expression; NULL for the others. */
    const char *const *dim_names;
    int64_t index_limit; /* 0, or the size of the smallest table that this input indexes */
    int on_device;       /* the engine has it on the GPU, so that it can take a device pointer */
    int is_state;        /* the session keeps it; see "State" below */
} GoptTensorInfo;

/* The GPU that the engine was compiled for, or else the target that was chosen for this CPU. */
const char *gopt_engine_target(const GoptEngine *engine);

int gopt_engine_input_count(const GoptEngine *engine);
int gopt_engine_output_count(const GoptEngine *engine);

/* NULL for an index that is out of range. */
const GoptTensorInfo *gopt_engine_input(const GoptEngine *engine, int index);
const GoptTensorInfo *gopt_engine_output(const GoptEngine *engine, int index);

GoptStatus gopt_engine_find_input(const GoptEngine *engine, const char *name, int *index);
GoptStatus gopt_engine_find_output(const GoptEngine *engine, const char *name, int *index);

typedef struct GoptSizeRange {
    const char *name; /* as in an input's `dim_names` */
    int64_t least, typical, greatest;
} GoptSizeRange;

/* Owned by the engine. A size that it does not name may have any value. */
typedef struct GoptProfile {
    int range_count;
    const GoptSizeRange *ranges;
} GoptProfile;

/* An engine that has profiles runs only the sizes that one of them holds. NULL for an index that is
 * out of range. */
int gopt_engine_profile_count(const GoptEngine *engine);
const GoptProfile *gopt_engine_profile(const GoptEngine *engine, int index);

/* Sessions */

enum { GOPT_MAX_THREADS = 1024 };

/* `threads` counts the caller. 0 means one for each core that the process may use. */
GoptStatus gopt_session_create(GoptEngine *engine, int threads, GoptSession **session);

/* Zeros are the defaults. An engine for the CPU ignores the device and the stream. */
typedef struct GoptSessionOptions {
    size_t size; /* sizeof(GoptSessionOptions) */
    int threads;
    int device; /* the GPU, as CUDA numbers them */
    /* A CUstream or cudaStream_t of that GPU's primary context, which outlives the session. A run
     * follows the work that is on it. NULL gives the session a stream of its own. */
    void *stream;
} GoptSessionOptions;

/* An engine's first session on a GPU loads its kernels and weights there, until it is closed. */
GoptStatus gopt_session_create_with(GoptEngine *engine, const GoptSessionOptions *options,
                                    GoptSession **session);

/* Takes NULL too. */
void gopt_session_destroy(GoptSession *session);

int gopt_session_threads(const GoptSession *session);

/* `shape` is copied. `data` is borrowed, dense, has any natural alignment, and is read by every run
 * until it is set again. It may be NULL for an empty tensor. */
GoptStatus gopt_session_set_input(GoptSession *session, int index, GoptType type, int rank,
                                  const int64_t *shape, const void *data);

/* Makes later runs write an output to the caller's memory, which has natural alignment and overlaps
 * no input or other output. NULL gives the output back to the session. */
GoptStatus gopt_session_set_output(GoptSession *session, int index, void *data, size_t capacity);

/* The same two for memory on the session's GPU, which is used in place. It is aligned to 16 bytes,
 * and the tensor is one that is `on_device`. gopt_session_get_output gives the pointer back. */
GoptStatus gopt_session_set_device_input(GoptSession *session, int index, GoptType type, int rank,
                                         const int64_t *shape, const void *data);
GoptStatus gopt_session_set_device_output(GoptSession *session, int index, void *data,
                                          size_t capacity);

/* Checks the inputs' shapes and works out the outputs', without running. A run does this itself:
 * call it to learn how much memory to pass to gopt_session_set_output. A size that depends on data
 * reads as -1 until a run has found it; that run fails if the memory that you passed is too small.
 */
GoptStatus gopt_session_plan(GoptSession *session);

/* Returns when the outputs are complete. Allocates nothing once it has seen the inputs' shapes
 * and the sizes that depend on their data, but for a CUDA graph that is not among the recent ones.
 */
GoptStatus gopt_session_run(GoptSession *session);

typedef struct GoptKernelEvent {
    const char *name;         /* its schedule, result and nodes; it lasts as long as the engine */
    int64_t start_ns, end_ns; /* of CLOCK_MONOTONIC */
    int64_t flops; /* of a product, convolution or attention by definition; otherwise 0 */
    int on_device;
} GoptKernelEvent;

typedef void GoptObserver(void *user, const GoptKernelEvent *event);

/* From now on, runs call `observer` after each kernel, on the calling thread; NULL ends that. It
 * must not use the session. On a GPU each kernel is then launched and awaited alone, which its time
 * includes. */
GoptStatus gopt_session_observe(GoptSession *session, GoptObserver *observer, void *user);

/* `shape` and `data` stay valid until the next run or plan. Pass NULL for what you do not want.
 * `data` needs a successful run; the rest needs only a plan. */
GoptStatus gopt_session_get_output(GoptSession *session, int index, GoptType *type, int *rank,
                                   const int64_t **shape, const void **data);

/* State
 *
 * In an engine that was compiled with -state, a successful run makes some outputs the inputs of the
 * next. A run that fails leaves them as they were. At first a state is empty along the axis that
 * grows, and otherwise zeros, with the sizes that the other inputs give it.
 *
 * Such an input need not be set. Setting it copies the data into the session, once, and asking for
 * the output's data copies them out; both are dense and on the host. That saves, restores or forks
 * a conversation. */

/* Goes back to the first state, whose other sizes may then change. The memory is kept. */
GoptStatus gopt_session_reset_state(GoptSession *session);

/* Keeps the first `length` entries along the axis that grows. Every state must be one that is
 * appended to, and at least that long. */
GoptStatus gopt_session_truncate_state(GoptSession *session, int64_t length);

/* Of the first state that grows; 0 if there is none. */
int64_t gopt_session_state_length(const GoptSession *session);

/* While `holds` is not 0, runs give their outputs but keep none, so each starts from the same
 * state.
 */
GoptStatus gopt_session_hold_state(GoptSession *session, int holds);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
