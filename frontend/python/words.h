/* From a tuple of bytes to the lists of strings that both C libraries take. */
#ifndef GOPT_FRONTEND_PYTHON_WORDS_H
#define GOPT_FRONTEND_PYTHON_WORDS_H

#include <Python.h>

/* The list ends with NULL, borrows from the tuple, and is for PyMem_Free. NULL after an exception.
 */
static inline const char **words_of(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    char **words = PyMem_Calloc((size_t)count + 1, sizeof *words);
    if (!words)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; words && i < count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), &words[i], NULL) < 0) {
            PyMem_Free((void *)words);
            return NULL;
        }
    }
    return (const char **)words;
}

#endif
