/* A request to model.gir, and the check of all its results. */
#ifndef GOPT_TEST_REQUEST_H
#define GOPT_TEST_REQUEST_H

#include "runtime/gopt-runtime.h"

#include <assert.h>

enum { MOST_IDS = 96, ROW = 64 };

static inline unsigned next_random(unsigned *seed)
{
    return (*seed = *seed * 69069 + 1) >> 16;
}

/* The version of the model tells its first weight. A status other than 0 is the run's. */
static inline GoptStatus request(GoptSession *session, const int64_t *ids, int64_t count,
                                 float first_weight)
{
    assert(gopt_session_set_input(session, 0, GOPT_INT64, 1, &count, ids) == GOPT_OK);
    GoptStatus status = gopt_session_run(session);
    if (status != GOPT_OK)
        return status;
    const int64_t *shapes[3];
    const void *data[3];
    for (int i = 0; i < 3; i++)
        assert(gopt_session_get_output(session, i, NULL, NULL, &shapes[i], &data[i]) == GOPT_OK);
    const float *y = data[0];
    const int64_t *places = data[1];
    float total = 0;
    int64_t found = 0;
    assert(shapes[0][0] == count);
    for (int64_t i = 0; i < count; i++) {
        float weight = ids[i] ? (float)ids[i] + 1 : first_weight;
        assert(y[i * ROW] == weight && y[i * ROW + ROW - 1] == weight);
        assert(!ids[i] || (found < shapes[1][1] && places[found++] == i));
        total += ROW * weight;
    }
    assert(found == shapes[1][1] && *(const float *)data[2] == total);
    return GOPT_OK;
}

#endif
