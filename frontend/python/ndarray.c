/* NumPy publishes its C interface as a table of pointers, in a capsule. */
#include "ndarray.h"

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "shapes are passed as they are");

enum { SLOT_ABI_VERSION = 0, SLOT_ARRAY_TYPE = 2, SLOT_NEW_FROM_DESCR = 94 };
enum { FLAG_C_CONTIGUOUS = 0x1, FLAG_ALIGNED = 0x100 };
enum { NEWEST_ABI = 0x02000000 };

typedef union Slot {
    PyTypeObject *type;
    unsigned (*abi_version)(void);
    /* It takes over the reference to `dtype`. */
    Ndarray *(*new_from_descr)(PyTypeObject *type, PyObject *dtype, int rank, const int64_t *shape,
                               const int64_t *strides, void *data, int flags, PyObject *parent);
} Slot;

static Slot array_type, constructor;

bool ndarray_load(void)
{
    PyObject *module = PyImport_ImportModule("numpy._core._multiarray_umath");
    PyObject *capsule = module ? PyObject_GetAttrString(module, "_ARRAY_API") : NULL;
    const Slot *table = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    if (!table)
        return false;
    if (table[SLOT_ABI_VERSION].abi_version() > NEWEST_ABI) {
        PyErr_SetString(PyExc_ImportError, "this NumPy is too new for gopt; install 'numpy<3'");
        return false;
    }
    array_type = table[SLOT_ARRAY_TYPE];
    constructor = table[SLOT_NEW_FROM_DESCR];
    return true;
}

Ndarray *ndarray_if_dense(PyObject *object, PyObject *dtype)
{
    enum { DENSE = FLAG_C_CONTIGUOUS | FLAG_ALIGNED };
    if (Py_TYPE(object) != array_type.type)
        return NULL;
    Ndarray *array = (Ndarray *)Py_NewRef(object);
    if ((array->dtype == dtype || PyObject_RichCompareBool(array->dtype, dtype, Py_EQ) == 1) &&
        (array->flags & DENSE) == DENSE)
        return array;
    Py_DECREF(object);
    return NULL;
}

Ndarray *ndarray_create(PyObject *dtype, int rank, const int64_t *shape)
{
    return constructor.new_from_descr(array_type.type, Py_NewRef(dtype), rank, shape, NULL, NULL, 0,
                                      NULL);
}
