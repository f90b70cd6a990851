/* AddressSanitizer knows only where malloc's blocks end, and the readers keep nearly everything in
 * arenas and mapped files. The linker sends those calls here, which forbid the bytes after each. */
#include "ir/support/arena.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FENCE_BYTES = 32 };

void __asan_poison_memory_region(const volatile void *start, size_t size);
void __asan_unpoison_memory_region(const volatile void *start, size_t size);

__typeof__(arena_alloc) __real_arena_alloc, __wrap_arena_alloc;
__typeof__(arena_copy) __wrap_arena_copy;
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;

void *__wrap_arena_alloc(Arena *arena, size_t size)
{
    char *memory = __real_arena_alloc(arena, size + FENCE_BYTES);
    __asan_poison_memory_region(memory + size, FENCE_BYTES);
    return memory;
}

void *__wrap_arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = __wrap_arena_alloc(arena, size + 1);
    return size ? memcpy(copy, data, size) : copy;
}

static size_t rest_of_page(size_t size)
{
    return -size % (size_t)getpagesize();
}

void *__wrap_mmap(void *wanted, size_t size, int access, int flags, int descriptor, off_t offset)
{
    char *memory = __real_mmap(wanted, size, access, flags, descriptor, offset);
    if (memory != MAP_FAILED)
        __asan_poison_memory_region(memory + size, rest_of_page(size));
    return memory;
}

int __wrap_munmap(void *memory, size_t size)
{
    __asan_unpoison_memory_region(memory, size + rest_of_page(size));
    return __real_munmap(memory, size);
}
