/* Memory and text for gopt-engine, which ends if memory runs out. */
#ifndef GOPT_RUNTIME_GATE_MEMORY_H
#define GOPT_RUNTIME_GATE_MEMORY_H

#include <stdio.h>

/* Zeros, with room for one more item. */
void *allocate(int count, size_t item_bytes);

/* Text that is gathered through a stream. It must not move meanwhile. */
typedef struct Phrase {
    FILE *out;
    char *text;
    size_t length;
} Phrase;

FILE *phrase_begin(Phrase *phrase);
/* The caller frees the text. */
char *phrase_end(Phrase *phrase);

#endif
