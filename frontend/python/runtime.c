/* The module gopt._runtime: engines, and the choice of a target for this machine. Like gopt's
 * programs it links the static form of the runtime, and so sees more than the public header. */
#include "runtime.h"
#include "ndarray.h"
#include "words.h"

#include "common/targets.h"
#include "runtime/engine.h"

#include <string.h>

extern const char source_digest[]; /* from Digest.cmake */

PyObject *engine_type;

/* A message may have been cut within a character, and an engine's names are any bytes. */
static PyObject *text(const char *string)
{
    return string ? PyUnicode_DecodeUTF8(string, (Py_ssize_t)strlen(string), "replace")
                  : Py_NewRef(Py_None);
}

PyObject *raise_status(GoptStatus status)
{
    PyObject *message = text(gopt_last_error());
    PyObject *errors = message ? PyImport_ImportModule("gopt._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "of_status", "iO", (int)status, message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

void object_release(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

/* Engines */

static PyObject *engine_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    const char *path, **plugins;
    PyObject *paths;
    if (!PyArg_ParseTuple(arguments, "yO!", &path, &PyTuple_Type, &paths) ||
        !(plugins = words_of(paths)))
        return NULL;
    GoptOpenOptions options = {sizeof options, .plugins = plugins};
    GoptEngine *engine;
    PyThreadState *thread = PyEval_SaveThread();
    GoptStatus status = gopt_engine_open(path, &options, &engine);
    PyEval_RestoreThread(thread);
    PyMem_Free((void *)plugins);
    if (status != GOPT_OK)
        return raise_status(status);
    Engine *self = (Engine *)PyType_GenericAlloc(type, 0);
    if (self)
        self->engine = engine;
    else
        gopt_engine_close(engine);
    return (PyObject *)self;
}

static void engine_dealloc(PyObject *self)
{
    gopt_engine_close(((Engine *)self)->engine);
    object_release(self);
}

/* Takes over `item`. If either is NULL or there is no room, so is the list afterwards. */
static void append(PyObject **list, PyObject *item)
{
    if (!item || (*list && PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe(const TensorDescription *tensors, int count)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < count; i++) {
        const GoptTensorInfo *info = &tensors[i].info;
        PyObject *shape = PyList_New(0);
        for (int d = 0; shape && d < info->rank; d++)
            append(&shape, info->dim_names[d] ? text(info->dim_names[d])
                                              : PyLong_FromLongLong(info->shape[d]));
        append(&list, Py_BuildValue("NsNN", text(info->name), gopt_type_name(info->type), shape,
                                    PyBool_FromLong(info->is_state)));
    }
    return list;
}

static PyObject *engine_inputs(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const GoptEngine *engine = ((Engine *)self)->engine;
    return describe(engine->inputs, gopt_engine_input_count(engine));
}

static PyObject *engine_outputs(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const GoptEngine *engine = ((Engine *)self)->engine;
    return describe(engine->outputs, gopt_engine_output_count(engine));
}

static PyObject *engine_target(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return text(gopt_engine_target(((Engine *)self)->engine));
}

static PyObject *engine_metadata(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    Cursor in = {.at = ""};
    engine_file_annex(&((Engine *)self)->engine->file, ENGINE_SECTION_METADATA, 0, &in);
    return PyBytes_FromStringAndSize(in.at, (Py_ssize_t)in.left);
}

static PyObject *engine_contents(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const EngineFile *file = &((Engine *)self)->engine->file;
    return PyBytes_FromStringAndSize(file->mapping, (Py_ssize_t)file->mapping_bytes);
}

static PyMethodDef engine_methods[] = {
    {"inputs", engine_inputs, METH_NOARGS, NULL},
    {"outputs", engine_outputs, METH_NOARGS, NULL},
    {"target", engine_target, METH_NOARGS, NULL},
    {"metadata", engine_metadata, METH_NOARGS, NULL},
    {"contents", engine_contents, METH_NOARGS, NULL},
    {0},
};

static PyType_Spec engine_spec = {"gopt._runtime.Engine", sizeof(Engine),
                                  .flags = Py_TPFLAGS_DEFAULT,
                                  .slots = (PyType_Slot[]){{Py_tp_new, engine_new},
                                                           {Py_tp_dealloc, engine_dealloc},
                                                           {Py_tp_methods, engine_methods},
                                                           {0}}};

/* Targets */

/* A GPU that is too old for any target gets the first, whose engine will say so. */
static PyObject *gpu_target(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int ordinal, best = 0;
    if (!PyArg_ParseTuple(arguments, "i", &ordinal))
        return NULL;
    CudaDriver cuda;
    GpuIdentity gpu = {0};
    PyThreadState *thread = PyEval_SaveThread();
    GoptStatus status = cuda_driver_open(&cuda);
    if (status == GOPT_OK)
        status = gpu_identify(&cuda, ordinal, &gpu);
    cuda_driver_close(&cuda);
    PyEval_RestoreThread(thread);
    if (status != GOPT_OK)
        return raise_status(status);
#define CONSIDER(number, kilobytes, multiprocessors)                                               \
    best = !best || (number <= gpu.sm && kilobytes * 1024 <= gpu.shared_bytes) ? number : best;
    GPU_TARGETS(CONSIDER)
#undef CONSIDER
    return PyUnicode_FromFormat("sm_%d", best);
}

/* The module */

static PyObject *type_name(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    unsigned number;
    return PyArg_ParseTuple(arguments, "I", &number) ? text(gopt_type_name(number)) : NULL;
}

static PyMethodDef functions[] = {{"type_name", type_name, METH_VARARGS, NULL},
                                  {"gpu_target", gpu_target, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gopt._runtime", .m_size = -1,
                                 .m_methods = functions};

static bool add(PyObject *module, const char *name, PyObject *value)
{
    bool fine = PyModule_AddObjectRef(module, name, value) == 0;
    Py_XDECREF(value);
    return fine;
}

PyMODINIT_FUNC PyInit__runtime(void);
PyMODINIT_FUNC PyInit__runtime(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(ndarray_load() &&
          add(module, "Engine", Py_XNewRef(engine_type = PyType_FromSpec(&engine_spec))) &&
          add(module, "Runner", PyType_FromSpec(&runner_spec)) &&
          add(module, "MAGIC", PyBytes_FromString(ENGINE_MAGIC)) &&
          add(module, "VERSION", text(gopt_runtime_version())) &&
          add(module, "SOURCE_DIGEST", text(source_digest)) &&
          add(module, "NATIVE_TARGET", text(native_target_name())) &&
          add(module, "BASELINE_TARGET", text(BASELINE_TARGET))))
        Py_CLEAR(module);
    return module;
}
