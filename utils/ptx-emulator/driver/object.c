/* Handles. They are numbers and not addresses, so that a stale one is always recognized. */
#include "driver/driver.h"

#include <stdlib.h>

/* CUDA gives small numbers a meaning as streams. */
enum { FIRST_HANDLE = 4096 };

void *object_create(Driver *driver, ObjectKind kind, void *data)
{
    uintptr_t handle = FIRST_HANDLE + driver->objects.count;
    APPEND(driver->objects, (Object){kind, data});
    return (void *)handle;
}

void *object_find(Driver *driver, ObjectKind kind, const void *handle)
{
    static const char *const names[] = {[OBJECT_MODULE] = "module",
                                        [OBJECT_FUNCTION] = "function",
                                        [OBJECT_STREAM] = "stream",
                                        [OBJECT_GRAPH] = "graph",
                                        [OBJECT_EXECUTABLE] = "executable graph",
                                        [OBJECT_NODE] = "node"};
    size_t index = (uintptr_t)handle - FIRST_HANDLE;
    if (index < driver->objects.count && driver->objects.at[index].kind == kind)
        return driver->objects.at[index].data;
    driver_refuse(driver, CUDA_ERROR_INVALID_HANDLE, "this is not the handle of a live %s",
                  names[kind]);
    return NULL;
}

static void destroy(Driver *driver, Object *object)
{
    switch (object->kind) {
    case OBJECT_DESTROYED: break;
    case OBJECT_MODULE: program_destroy(object->data, &driver->memory); break;
    case OBJECT_NODE:
    case OBJECT_FUNCTION: free(object->data); break;
    case OBJECT_STREAM: stream_destroy(driver, object->data); break;
    case OBJECT_GRAPH:
    case OBJECT_EXECUTABLE:
        work_list_clear(object->data);
        free(object->data);
        break;
    }
    *object = (Object){OBJECT_DESTROYED, NULL};
}

/* A module takes its functions with it. */
void object_destroy(Driver *driver, const void *handle)
{
    Object *object = &driver->objects.at[(uintptr_t)handle - FIRST_HANDLE];
    if (object->kind == OBJECT_MODULE)
        for (Object *other = object; other < driver->objects.at + driver->objects.count; other++)
            if (other->kind == OBJECT_FUNCTION && ((Function *)other->data)->module == handle)
                destroy(driver, other);
    destroy(driver, object);
}

void objects_destroy_all(Driver *driver)
{
    for (size_t i = 0; i < driver->objects.count; i++)
        destroy(driver, &driver->objects.at[i]);
}
