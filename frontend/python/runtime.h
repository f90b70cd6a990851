/* What the two halves of the module gopt._runtime share. Its contracts are in _runtime.pyi. */
#ifndef GOPT_FRONTEND_PYTHON_RUNTIME_H
#define GOPT_FRONTEND_PYTHON_RUNTIME_H

#include <Python.h>

#include "runtime/gopt-runtime.h"

typedef struct Engine {
    PyObject base;
    GoptEngine *engine;
} Engine;

extern PyObject *engine_type;
extern PyType_Spec runner_spec;

/* Raises the exception for this thread's latest failure, and returns NULL. */
PyObject *raise_status(GoptStatus status);

/* The end of a tp_dealloc. */
void object_release(PyObject *object);

#endif
