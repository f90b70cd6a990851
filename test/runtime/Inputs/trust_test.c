/* gate/trust.py runs this on a signed engine of one product, and gives it the key. */
#include "runtime/gopt-runtime.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 128, CHANGES = 1000, TRUNCATIONS = 200, HEADER_BYTES = 56, WEIGHTS_OFFSET = 65536 };

typedef struct Subject {
    const char *path;
    GoptOpenOptions options;
    int descriptor;
    size_t size;
    char *bytes;
} Subject;

static void put(const Subject *s, const void *data, size_t bytes, size_t at)
{
    ssize_t written = pwrite(s->descriptor, data, bytes, (off_t)at);
    assert(written == (ssize_t)bytes);
}

static void cut(const Subject *s, size_t size)
{
    int failed = ftruncate(s->descriptor, (off_t)size);
    assert(!failed);
}

static void expect_refusal(const Subject *s)
{
    GoptEngine *engine;
    assert(gopt_engine_open(s->path, NULL, &engine) == GOPT_ERROR_ENGINE && !engine);
    assert(gopt_engine_open(s->path, &s->options, &engine) == GOPT_ERROR_ENGINE && !engine);
}

static void test_damage(const Subject *s)
{
    for (size_t i = 0; i < CHANGES; i++) {
        size_t at = i < HEADER_BYTES ? i : (size_t)random() % s->size;
        put(s, &(char){(char)(s->bytes[at] ^ (1 + random() % 255))}, 1, at);
        expect_refusal(s);
        put(s, s->bytes + at, 1, at);
    }
    for (size_t i = 0; i < TRUNCATIONS; i++) {
        size_t size = i < HEADER_BYTES ? i : (size_t)random() % s->size;
        cut(s, size);
        expect_refusal(s);
        put(s, s->bytes + size, s->size - size, size);
    }
}

static float first_output(GoptEngine *engine)
{
    static const float x[WIDTH] = {1};
    GoptSession *session;
    const void *y = NULL;
    int failed = gopt_session_create(engine, 1, &session) ||
                 gopt_session_set_input(session, 0, GOPT_FLOAT32, 2, (int64_t[]){1, WIDTH}, x) ||
                 gopt_session_run(session) ||
                 gopt_session_get_output(session, 0, NULL, NULL, NULL, &y);
    assert(!failed);
    float first = *(const float *)y;
    gopt_session_destroy(session);
    return first;
}

/* An engine that is merely mapped would now read zeros. */
static void test_private_copy(const Subject *s)
{
    GoptEngine *engine;
    assert(gopt_engine_open(s->path, &s->options, &engine) == GOPT_OK);
    float before = first_output(engine);
    cut(s, WEIGHTS_OFFSET);
    cut(s, s->size);
    assert(before != 0 && first_output(engine) == before);
    gopt_engine_close(engine);
    put(s, s->bytes, s->size, 0);
}

static void test_sizes_of_options(const Subject *s)
{
    GoptEngine *engine;
    GoptOpenOptions older = {offsetof(GoptOpenOptions, trusted_key), .trusted_key = "not read"};
    assert(gopt_engine_open(s->path, &older, &engine) == GOPT_OK);
    gopt_engine_close(engine);
    struct {
        GoptOpenOptions known;
        size_t unknown;
    } newer = {{.size = sizeof newer}, 1};
    assert(gopt_engine_open(s->path, &newer.known, &engine) == GOPT_ERROR_UNSUPPORTED);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 1;
    Subject s = {
        argv[1], {sizeof s.options, .trusted_key = argv[2]}, .descriptor = open(argv[1], O_RDWR)};
    s.size = (size_t)lseek(s.descriptor, 0, SEEK_END);
    s.bytes = malloc(s.size);
    ssize_t got = pread(s.descriptor, s.bytes, s.size, 0);
    assert(got == (ssize_t)s.size);
    test_damage(&s);
    test_private_copy(&s);
    test_sizes_of_options(&s);
    free(s.bytes);
    return 0;
}
