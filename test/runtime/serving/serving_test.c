// Eight threads serve one engine, while a second version is renamed over its file and served too.
// RUN: gopt %S/Inputs/model.gir -o %t.gopt
// RUN: sed 's/\[1, 2, 3, 4/[7, 2, 3, 4/' %S/Inputs/model.gir | gopt - -o %t.next.gopt
// RUN: serving_test %t.gopt %t.next.gopt
#include "Inputs/request.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 8, REQUESTS = 100000, OLD_WEIGHT = 1, NEW_WEIGHT = 7 };

static GoptEngine *old_engine, *new_engine;
static pthread_barrier_t barrier;

/* Lets the main thread act while all the others rest. */
static void pause_for_main(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

/* One request in 16 has an id that is out of range, and fails with its own thread's message. */
static void serve(GoptSession *session, unsigned *seed, int requests, float weight)
{
    for (int r = 0; r < requests; r++) {
        int64_t ids[MOST_IDS], count = r ? next_random(seed) % (MOST_IDS + 1) : MOST_IDS;
        for (int i = 0; i < count; i++)
            ids[i] = r ? next_random(seed) % 4 : 1;
        assert(request(session, ids, count, weight) == GOPT_OK);
        if (r % 16 || !count)
            continue;
        char sizes[32];
        snprintf(sizes, sizeof sizes, "(count = %d)", (int)count);
        ids[count - 1] = 4;
        assert(request(session, ids, count, weight) == GOPT_ERROR_FAULT);
        assert(strstr(gopt_last_error(), sizes));
    }
}

static void *work(void *argument)
{
    unsigned seed = *(unsigned *)argument;
    GoptSession *session, *canary;
    assert(gopt_session_create(old_engine, 1 + (int)seed % 2, &session) == GOPT_OK);
    serve(session, &seed, 20, OLD_WEIGHT);
    pause_for_main();
    serve(session, &seed, REQUESTS / THREADS, OLD_WEIGHT);
    pause_for_main();

    serve(session, &seed, 200, OLD_WEIGHT); /* during the rename */
    pthread_barrier_wait(&barrier);
    assert(gopt_session_create(new_engine, 1, &canary) == GOPT_OK);
    pthread_barrier_wait(&barrier);
    for (int turn = 0; turn < 20; turn++) {
        serve(canary, &seed, 5, NEW_WEIGHT);
        serve(session, &seed, 5, OLD_WEIGHT);
    }
    gopt_session_destroy(session);
    gopt_session_destroy(canary);
    return NULL;
}

static size_t heap_bytes_at_rest(void)
{
    pthread_barrier_wait(&barrier);
    struct mallinfo2 heap = mallinfo2();
    pthread_barrier_wait(&barrier);
    return heap.uordblks + heap.hblkhd;
}

/* Of this process. An engine's weights are one, however many sessions use them. */
static int count_mappings(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    assert(maps);
    char line[4096];
    int count = 0;
    while (fgets(line, sizeof line, maps))
        count += strstr(line, name) != NULL;
    fclose(maps);
    return count;
}

int main(int argc, char **argv)
{
    assert(argc == 3 && gopt_engine_open(argv[1], NULL, &old_engine) == GOPT_OK);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    pthread_t threads[THREADS];
    unsigned seeds[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        seeds[i] = i;
        assert(pthread_create(&threads[i], NULL, work, &seeds[i]) == 0);
    }
    size_t before = heap_bytes_at_rest();
    assert(count_mappings(basename(argv[1])) == 1);
    assert(heap_bytes_at_rest() <= before + 4096); /* stdio keeps a little of the line above */

    assert(rename(argv[2], argv[1]) == 0);
    assert(gopt_engine_open(argv[1], NULL, &new_engine) == GOPT_OK && unlink(argv[1]) == 0);
    pause_for_main();
    gopt_engine_close(old_engine); /* sessions keep both alive */
    gopt_engine_close(new_engine);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(count_mappings(basename(argv[1])) == 0 && count_mappings("gopt-engine") == 0);
    return 0;
}
