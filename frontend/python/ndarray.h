/* The little of NumPy's binary interface that a run needs. NumPy 1 and 2 have it in common, so the
 * build needs none of its headers.
 *
 * A model drives Python and NumPy out of the CPU's caches, so a call costs what it touches. The
 * buffer protocol and numpy.empty touch several times as much as this does. */
#ifndef GOPT_FRONTEND_PYTHON_NDARRAY_H
#define GOPT_FRONTEND_PYTHON_NDARRAY_H

#include <Python.h>

#include <stdbool.h>
#include <stdint.h>

/* The start of a PyArrayObject. */
typedef struct Ndarray {
    PyObject base;
    void *data;
    int rank;
    const int64_t *shape, *strides;
    PyObject *owner, *dtype;
    int flags;
} Ndarray;

/* Imports NumPy. False after an exception. */
bool ndarray_load(void);

/* A new reference if `object` is a plain array of that type, dense and aligned. Otherwise NULL,
 * with or without an exception. */
Ndarray *ndarray_if_dense(PyObject *object, PyObject *dtype);

/* NULL after an exception. The elements are not set. */
Ndarray *ndarray_create(PyObject *dtype, int rank, const int64_t *shape);

#endif
