/* The state behind the driver API: one device with its primary context.
 *
 * The API has no argument through which to pass it, so there is one Driver in the process. Every
 * call holds its lock from start to end, and kernels run inside the call that waits for them. */
#ifndef EMULATOR_DRIVER_H
#define EMULATOR_DRIVER_H

#include "driver/api.h"
#include "machine/grid.h"
#include "machine/memory.h"

#include <pthread.h>

/* A block gets more than this only after cuFuncSetAttribute. */
enum { DEFAULT_SHARED_BYTES = 48 << 10 };

typedef struct {
    int sm;
    int multiprocessors;
    uint32_t shared_bytes; /* the most that a block can have */
    uint32_t max_block[3], max_grid[3];
} Device;

typedef enum { WORK_UPLOAD, WORK_DOWNLOAD, WORK_COPY, WORK_FILL, WORK_LAUNCH } WorkKind;
enum { COPY_DIRECTIONS = WORK_FILL };

typedef struct Stream Stream;

/* One item in a stream or a graph. */
typedef struct {
    WorkKind kind;
    Stream *stream;
    bool in_graph;
    bool is_due;

    uint64_t to, from, size;
    void *host;
    bool host_is_pinned;
    bool host_is_owned;
    uint32_t pattern;

    CUgraphNode node; /* if it was added to a graph as one */
    CUfunction function;
    Launch launch; /* owns its parameters */
} Work;

typedef ARRAY(Work) WorkList;

struct Stream {
    bool is_blocking; /* it is ordered with the legacy stream */
    bool is_awaited;
    bool is_capturing, is_invalidated;
    CUstreamCaptureMode capture_mode;
    pthread_t capturing_thread;
    WorkList captured;
};

typedef struct {
    CUmodule module;
    const Kernel *kernel;
    int target;
    uint32_t max_dynamic_shared;
} Function;

typedef enum {
    OBJECT_DESTROYED,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_STREAM,
    OBJECT_GRAPH,
    OBJECT_EXECUTABLE,
    OBJECT_NODE, /* holds the handle of its graph */
} ObjectKind;

typedef struct {
    ObjectKind kind;
    void *data;
} Object;

typedef struct {
    char *start;
    size_t size;
} PinnedRange;

typedef struct {
    char *kernel;
    uint64_t blocks, threads, shared_bytes;
    bool in_graph;
    Profile profile;
} LaunchRecord;

typedef struct {
    uint64_t count, bytes;
} CopyTotal;

typedef struct {
    char *path; /* NULL when nothing is to be written */
    uint64_t graph_launches, graph_instantiations, direct_launches;
    CopyTotal copies[2][COPY_DIRECTIONS]; /* outside graphs, and in them */
    ARRAY(LaunchRecord) launches;
} Counters;

typedef struct {
    pthread_mutex_t mutex;
    const char *call; /* the name of the call that holds the lock */
    bool is_initialized;
    Device device;
    Counters counters;

    int retained;
    CUresult sticky_error;
    Memory memory;
    ARRAY(PinnedRange) pinned;
    ARRAY(Object) objects; /* a handle is an index here, and is never used again */
    ARRAY(Stream *) streams;
    Stream legacy_stream;
    WorkList pending; /* of all streams, in the order of the calls */
} Driver;

typedef enum {
    NEED_NOTHING,
    NEED_INIT,
    NEED_CONTEXT,         /* a current one, even if it has failed */
    NEED_WORKING_CONTEXT, /* with no sticky error */
} Need;

Driver *driver_lock(const char *call);
void driver_unlock(Driver *const *driver);
CUresult driver_check(Driver *driver, Need need);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        if (result_ != CUDA_SUCCESS)                                                               \
            return result_;                                                                        \
    } while (0)

/* Begins a function of the API. It declares `driver`, which is locked until the function returns.
 */
#define ENTER(need)                                                                                \
    Driver *const driver __attribute__((cleanup(driver_unlock))) = driver_lock(__func__);          \
    TRY(driver_check(driver, need))

/* Prints the caller's mistake, and returns `result`. */
CUresult driver_refuse(Driver *driver, CUresult result, const char *format, ...) PRINTF_LIKE(3, 4);
/* Prints an error of the device's work, and makes `result` that of every later call. */
CUresult driver_fail(Driver *driver, CUresult result, const char *format, ...) PRINTF_LIKE(3, 4);
CUresult require_pointer(Driver *driver, const void *pointer);
CUresult require_device(Driver *driver, CUdevice device);
CUcontext primary_context(Driver *driver);

/* Takes over `data`, and returns its handle. */
void *object_create(Driver *driver, ObjectKind kind, void *data);
/* Reports a handle that is not of a live object of this kind, and gives NULL. */
void *object_find(Driver *driver, ObjectKind kind, const void *handle);
void object_destroy(Driver *driver, const void *handle);
void objects_destroy_all(Driver *driver);

/* Adds `work` to a stream or to its capture. It takes over what `work` owns, even on failure. */
CUresult stream_submit(Driver *driver, CUstream handle, Work work);
/* Does the work that the stream has to wait for, and no other. */
CUresult stream_wait(Driver *driver, CUstream handle);
CUresult streams_wait_all(Driver *driver);
/* Refuses a call that is unsafe while a capture is going on, and invalidates the capture. */
CUresult forbid_during_capture(Driver *driver);
void stream_destroy(Driver *driver, Stream *stream);
void work_list_clear(WorkList *list);

/* Checks a launch, and copies its parameters. */
CUresult describe_launch(Driver *driver, const CUDA_KERNEL_NODE_PARAMS_v1 *given, Work *work);
CUresult perform_transfer(Driver *driver, const Work *work);
CUresult perform_launch(Driver *driver, const Work *work);

/* The page-locked allocation that holds `pointer`, or NULL. */
PinnedRange *find_pinned(Driver *driver, uintptr_t pointer);

void counters_write(const Counters *counters);

#endif
