/* Runs an engine on NumPy arrays. All of an ordinary call is here, for speed; a call that needs a
 * conversion or a complaint is handed back to Python.
 *
 * Each call that is under way has a C session to itself, called a lane. The GIL guards the lanes,
 * so there is no lock for a fork to catch: one that was busy just stays so in the child. */
#include "ndarray.h"
#include "runtime.h"

#include "runtime/session.h"
#include "runtime/status.h"

#include <string.h>
#include <unistd.h>

enum { FEW = 8 };             /* inputs and outputs, for which a call needs no allocation */
enum { LONG_COPY = 1 << 16 }; /* bytes for which it pays to release the GIL */

typedef struct Lane {
    GoptSession *session;
    bool is_busy;
    struct Lane *next;
} Lane;

typedef struct Runner {
    PyObject base;
    PyObject *arguments; /* of the constructor, which own the engine and most objects below */
    GoptEngine *engine;
    GoptSessionOptions options;
    PyObject *input_names, *input_types, *output_types; /* tuples */
    PyObject *output_numbers;                           /* a dictionary, by name */
    Lane *lanes;
    pid_t process;
    bool has_advanced; /* the state is not the first */
} Runner;

typedef struct Wanted {
    int number;
    Ndarray *array; /* NULL until it is made; the results own it */
    size_t bytes;
} Wanted;

typedef struct Call {
    Runner *runner;
    GoptSession *session;
    Ndarray **inputs; /* NULL for a state that is not given */
    Wanted *wanted;
    Py_ssize_t wanted_count;
    PyObject *results;
} Call;

static bool check(GoptStatus status)
{
    return status == GOPT_OK || raise_status(status);
}

/* Lanes */

static bool lost_gpu(const Runner *self)
{
    return self->engine->file.tables.gpu.target && getpid() != self->process;
}

/* The nth lane has an nth of the threads, so that many callers do not start many times as many. It
 * also draws other random numbers. */
static bool open_lane(Runner *self, Lane *lane, int position)
{
    GoptSessionOptions options = self->options;
    if (position > 0)
        options.threads = (gopt_session_threads(self->lanes->session) + position) / (position + 1);
    PyThreadState *thread = PyEval_SaveThread();
    GoptStatus status = gopt_session_create_with(self->engine, &options, &lane->session);
    PyEval_RestoreThread(thread);
    for (int i = 0; status == GOPT_OK && i < GOPT_DRAW_COUNTERS; i++)
        lane->session->call.draws[i] += (uint64_t)position << 48;
    return check(status);
}

/* NULL after an exception. */
static Lane *take_lane(Runner *self)
{
    GoptStatus refusal = GOPT_OK;
    if (lost_gpu(self))
        refusal =
            STATUS_FAIL(GOPT_ERROR_DEVICE, "CUDA does not survive a fork; start this process with "
                                           "multiprocessing's \"spawn\" or \"forkserver\"");
    else if (self->engine->state_count && self->lanes && self->lanes->is_busy)
        refusal = STATUS_FAIL(
            GOPT_ERROR_ARGUMENT,
            "this session holds state, and another thread is running it; give each thread its own");
    if (!check(refusal))
        return NULL;

    Lane **link = &self->lanes;
    int position = 0;
    for (; *link && (*link)->is_busy; position++)
        link = &(*link)->next;
    if (!*link && !(*link = PyMem_Calloc(1, sizeof **link)))
        return (Lane *)PyErr_NoMemory();
    Lane *lane = *link;
    lane->is_busy = true;
    if (!lane->session && !open_lane(self, lane, position))
        lane->is_busy = false;
    return lane->is_busy ? lane : NULL;
}

/* Reading a call. These return false, with or without an exception, if it is not ordinary. */

static bool read_feed(Call *call, PyObject *feed)
{
    const Runner *self = call->runner;
    if (!PyDict_CheckExact(feed))
        return false;
    Py_ssize_t found = 0;
    for (int i = 0; i < gopt_engine_input_count(self->engine); i++) {
        PyObject *array = PyDict_GetItem(feed, PyTuple_GetItem(self->input_names, i));
        if (array)
            call->inputs[i] = ndarray_if_dense(array, PyTuple_GetItem(self->input_types, i));
        if (array ? !call->inputs[i] : !gopt_engine_input(self->engine, i)->is_state)
            return false;
        found += array != NULL;
    }
    return found == PyDict_Size(feed);
}

static bool read_names(Call *call, PyObject *names)
{
    for (Py_ssize_t k = 0; k < call->wanted_count; k++) {
        call->wanted[k].number = (int)k;
        if (names == Py_None)
            continue;
        PyObject *name = PyList_GetItem(names, k);
        PyObject *number = name ? PyDict_GetItem(call->runner->output_numbers, name) : NULL;
        if (!number)
            return false;
        call->wanted[k].number = (int)PyLong_AsLong(number);
    }
    return true;
}

/* Running. These return false after an exception. */

static bool set_inputs(const Call *call)
{
    for (int i = 0; i < gopt_engine_input_count(call->runner->engine); i++) {
        const Ndarray *array = call->inputs[i];
        GoptType type = gopt_engine_input(call->runner->engine, i)->type;
        if (array && !check(gopt_session_set_input(call->session, i, type, array->rank,
                                                   array->shape, array->data)))
            return false;
    }
    return true;
}

static bool make_result(const Call *call, Py_ssize_t k)
{
    Wanted *wanted = &call->wanted[k];
    GoptType type;
    int rank;
    const int64_t *shape;
    if (!check(gopt_session_get_output(call->session, wanted->number, &type, &rank, &shape, NULL)))
        return false;
    wanted->bytes = gopt_type_size(type);
    for (int d = 0; d < rank; d++)
        wanted->bytes *= (size_t)shape[d];
    wanted->array =
        ndarray_create(PyTuple_GetItem(call->runner->output_types, wanted->number), rank, shape);
    return wanted->array && PyList_SetItem(call->results, k, &wanted->array->base) == 0;
}

/* The engine writes straight to the results whose sizes are known. From a GPU it is quicker for
 * them to come through the session's pinned memory. */
static bool place_results(const Call *call)
{
    const GoptEngine *engine = call->runner->engine;
    for (int i = 0; i < gopt_engine_output_count(engine); i++)
        if (call->session->outputs[i].borrowed.data)
            gopt_session_set_output(call->session, i, NULL, 0);
    for (Py_ssize_t k = 0; !call->session->gpu && k < call->wanted_count; k++) {
        const Wanted *wanted = &call->wanted[k];
        const SessionOutput *output = &call->session->outputs[wanted->number];
        if (output->is_late || output->borrowed.data ||
            gopt_engine_output(engine, wanted->number)->is_state)
            continue;
        if (!make_result(call, k) ||
            !check(gopt_session_set_output(call->session, wanted->number, wanted->array->data,
                                           wanted->bytes)))
            return false;
    }
    return true;
}

static bool run_engine(const Call *call)
{
    PyThreadState *thread = PyEval_SaveThread();
    GoptStatus status = gopt_session_run(call->session);
    PyEval_RestoreThread(thread);
    call->runner->has_advanced |= status == GOPT_OK && call->runner->engine->state_count;
    return check(status);
}

static bool copy_other_results(const Call *call)
{
    for (Py_ssize_t k = 0; k < call->wanted_count; k++) {
        const Wanted *wanted = &call->wanted[k];
        if (wanted->array)
            continue;
        if (!make_result(call, k))
            return false;
        const void *data;
        PyThreadState *thread = wanted->bytes > LONG_COPY ? PyEval_SaveThread() : NULL;
        GoptStatus status =
            gopt_session_get_output(call->session, wanted->number, NULL, NULL, NULL, &data);
        if (status == GOPT_OK && wanted->bytes)
            memcpy(wanted->array->data, data, wanted->bytes);
        if (thread)
            PyEval_RestoreThread(thread);
        if (!check(status))
            return false;
    }
    return true;
}

static PyObject *run_in_lane(Call *call)
{
    Lane *lane = take_lane(call->runner);
    if (!lane)
        return NULL;
    call->session = lane->session;
    call->results = PyList_New(call->wanted_count);
    if (call->results && !(set_inputs(call) && check(gopt_session_plan(call->session)) &&
                           place_results(call) && run_engine(call) && copy_other_results(call)))
        Py_CLEAR(call->results);
    lane->is_busy = false;
    return call->results;
}

static PyObject *runner_run(PyObject *object, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "run takes the outputs' names and the inputs");
    Runner *self = (Runner *)object;
    PyObject *names = arguments[0], *results = NULL;
    if (names != Py_None && (!PyList_CheckExact(names) || PyList_Size(names) == 0))
        Py_RETURN_NONE;
    int input_count = gopt_engine_input_count(self->engine);
    Call call = {self, .wanted_count = names == Py_None ? gopt_engine_output_count(self->engine)
                                                        : PyList_Size(names)};
    Ndarray *few_inputs[FEW] = {0};
    Wanted few_wanted[FEW] = {0};
    bool are_few = input_count <= FEW && call.wanted_count <= FEW;
    call.inputs =
        are_few ? few_inputs : (Ndarray **)PyMem_Calloc((size_t)input_count, sizeof(Ndarray *));
    call.wanted = are_few ? few_wanted : PyMem_Calloc((size_t)call.wanted_count, sizeof(Wanted));
    if (!call.inputs || !call.wanted) {
        PyErr_NoMemory();
    } else if (read_names(&call, names) && read_feed(&call, arguments[1])) {
        results = run_in_lane(&call);
    } else {
        PyErr_Clear();
        results = Py_NewRef(Py_None);
    }
    for (int i = 0; call.inputs && i < input_count; i++)
        Py_XDECREF((PyObject *)call.inputs[i]);
    if (!are_few) {
        PyMem_Free((void *)call.inputs);
        PyMem_Free(call.wanted);
    }
    return results;
}

/* State */

static PyObject *runner_truncate_state(PyObject *object, PyObject *number)
{
    Runner *self = (Runner *)object;
    int64_t length = PyLong_AsLongLong(number);
    Lane *lane = PyErr_Occurred() ? NULL : take_lane(self);
    if (!lane)
        return NULL;
    GoptStatus status = length ? gopt_session_truncate_state(lane->session, length)
                               : gopt_session_reset_state(lane->session);
    lane->is_busy = false;
    self->has_advanced &= length != 0;
    return check(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *runner_has_advanced(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(((Runner *)self)->has_advanced);
}

/* The type */

/* A lane is busy here only in the child of a fork, where it may be in any state. */
static void runner_dealloc(PyObject *object)
{
    Runner *self = (Runner *)object;
    for (Lane *lane = self->lanes, *next; lane; lane = next) {
        next = lane->next;
        if (!lane->is_busy && !lost_gpu(self))
            gopt_session_destroy(lane->session);
        PyMem_Free(lane);
    }
    Py_XDECREF(self->arguments);
    object_release(object);
}

static PyObject *runner_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    Runner *self = (Runner *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->arguments = Py_NewRef(arguments);
    self->options.size = sizeof self->options;
    self->process = getpid();
    PyObject *engine, *stream;
    Lane *lane = NULL;
    if (PyArg_ParseTuple(arguments, "O!iiOOOOO", engine_type, &engine, &self->options.threads,
                         &self->options.device, &stream, &self->input_names, &self->input_types,
                         &self->output_types, &self->output_numbers)) {
        self->engine = ((Engine *)engine)->engine;
        self->options.stream = PyLong_AsVoidPtr(stream);
        lane = PyErr_Occurred() ? NULL : take_lane(self);
    }
    if (lane)
        lane->is_busy = false;
    else
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))runner_run, METH_FASTCALL, NULL},
    {"truncate_state", runner_truncate_state, METH_O, NULL},
    {"has_advanced", runner_has_advanced, METH_NOARGS, NULL},
    {0},
};

PyType_Spec runner_spec = {
    "gopt._runtime.Runner", sizeof(Runner), .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){
        {Py_tp_new, runner_new}, {Py_tp_dealloc, runner_dealloc}, {Py_tp_methods, methods}, {0}}};
