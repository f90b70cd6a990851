/* The module gopt._libgopt, which is one call of the compiler. Its contract is in _libgopt.pyi. */
#include "words.h"

#include <gopt.h>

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
    PyThreadState *thread = PyEval_SaveThread();
    GoptCompileStatus status = gopt_compile(words, &options, &result);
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
    return PyModuleDef_Init(&definition);
}
