/* What the code for all of an engine's targets shares, and therefore numbers alike. */
#ifndef GOPT_BACKEND_CATALOG_H
#define GOPT_BACKEND_CATALOG_H

#include "ir/context.h"

typedef struct StringList {
    VEC(const char *) strings;
    Map numbers;
} StringList;

typedef struct Catalog {
    Arena arena;
    StringList faults, labels; /* of checks, and of launches */
    StringList operators;      /* of plugins */
    Map weights;               /* a set; see weights.c */
} Catalog;

void catalog_open(Catalog *catalog);
void catalog_close(Catalog *catalog);

/* The position of an interned string, which joins the list if it is new. */
int64_t catalog_number(Catalog *catalog, StringList *list, const char *string);

#endif
