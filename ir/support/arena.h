/* Memory that is handed out piece by piece and freed all at once. */
#ifndef GOPT_IR_SUPPORT_ARENA_H
#define GOPT_IR_SUPPORT_ARENA_H

#include "ir/support/job.h"

#include <stdarg.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A zeroed Arena is an empty one. */
typedef struct Arena {
    struct ArenaBlock *blocks;
    char *next;
    size_t left;
} Arena;

/* Zeroed, aligned for any type, and never NULL, even for a size of 0. */
void *arena_alloc(Arena *arena, size_t size);
#define ARENA_NEW(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))

/* A copy of `size` bytes, followed by a zero byte. */
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments);

/* Frees everything, and leaves the arena empty and usable. */
void arena_release(Arena *arena);

#endif
