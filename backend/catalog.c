/* Lists of strings without repeats. */
#include "backend/catalog.h"

void catalog_open(Catalog *catalog)
{
    Map empty = {.arena = &catalog->arena};
    *catalog = (Catalog){.faults.numbers = empty,
                         .labels.numbers = empty,
                         .operators.numbers = empty,
                         .weights = empty};
}

void catalog_close(Catalog *catalog)
{
    arena_release(&catalog->arena);
}

int64_t catalog_number(Catalog *catalog, StringList *list, const char *string)
{
    int64_t *number = map_get(&list->numbers, string);
    if (!number) {
        number = ARENA_NEW(&catalog->arena, int64_t, 1);
        *number = list->strings.count;
        VEC_PUSH(&catalog->arena, &list->strings, string);
        map_put(&list->numbers, string, number);
    }
    return *number;
}
