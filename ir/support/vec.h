/* Growable arrays. They grow in an arena, so there is nothing to free:
 *
 *     VEC(Op *) ops = {0};
 *     VEC_PUSH(scratch, &ops, op);
 */
#ifndef GOPT_IR_SUPPORT_VEC_H
#define GOPT_IR_SUPPORT_VEC_H

#include "ir/support/arena.h"

#include <stdbool.h>
#include <string.h>

#define VEC(T)                                                                                     \
    struct {                                                                                       \
        T *at;                                                                                     \
        int count, capacity;                                                                       \
    }

/* `vec` is evaluated several times. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    ((vec)->at = vec_reserve(arena, (vec)->at, (vec)->count, &(vec)->capacity, sizeof *(vec)->at), \
     (vec)->at[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

typedef VEC(const char *) NameList;

static inline bool name_list_has(NameList list, const char *name)
{
    for (int i = 0; i < list.count; i++)
        if (!strcmp(list.at[i], name))
            return true;
    return false;
}

static inline void *vec_reserve(Arena *arena, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    void *grown = arena_alloc(arena, (size_t)*capacity * size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}

#endif
