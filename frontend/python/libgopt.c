/* The module gopt._libgopt, which is one call of the compiler. Its contract is in _libgopt.pyi. */
#include "words.h"

#include <gopt.h>
#include <pthread.h>

/* Each compilation holds this for reading. Python leaves daemon threads running when it exits, and
 * one that was compiling would crash as LLVM's globals are destroyed. */
static pthread_rwlock_t compiling = PTHREAD_RWLOCK_INITIALIZER;

/* By now no thread can get the GIL, and so none can begin another. */
static void wait_for_compilations(void)
{
    pthread_rwlock_wrlock(&compiling);
    pthread_rwlock_unlock(&compiling);
}

static PyObject *unpack(GoptCompileStatus status, const GoptResult *result)
{
    int count = gopt_result_diagnostic_count(result);
    PyObject *diagnostics = PyList_New(count);
    for (int i = 0; diagnostics && i < count; i++) {
        const GoptDiagnostic *diagnostic = gopt_result_diagnostic(result, i);
        PyObject *item = Py_BuildValue("iy", (int)diagnostic->severity, diagnostic->text);
        if (!item || PyList_SetItem(diagnostics, i, item) < 0)
            Py_CLEAR(diagnostics);
    }
    return Py_BuildValue("iyyN", (int)status, gopt_result_output(result), gopt_result_log(result),
                         diagnostics);
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *tuple;
    const char *input, **words;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O!z#", &PyTuple_Type, &tuple, &input, &size) ||
        !(words = words_of(tuple)))
        return NULL;
    GoptCompileOptions options = {sizeof options, .input = input, .input_size = (size_t)size};
    GoptResult *result;
    pthread_rwlock_rdlock(&compiling);
    PyThreadState *thread = PyEval_SaveThread();
    GoptCompileStatus status = gopt_compile(words, &options, &result);
    pthread_rwlock_unlock(&compiling);
    PyEval_RestoreThread(thread);
    PyObject *unpacked = status == GOPT_COMPILE_MEMORY ? PyErr_NoMemory() : unpack(status, result);
    gopt_result_free(result);
    PyMem_Free((void *)words);
    return unpacked;
}

static PyMethodDef functions[] = {{"compile", compile, METH_VARARGS, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gopt._libgopt", .m_methods = functions};

PyMODINIT_FUNC PyInit__libgopt(void);
PyMODINIT_FUNC PyInit__libgopt(void)
{
    Py_AtExit(wait_for_compilations);
    return PyModuleDef_Init(&definition);
}
