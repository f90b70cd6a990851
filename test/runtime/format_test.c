// RUN: rm -rf %t && mkdir %t && cd %t && format_test
#include "runtime/format/host.h"
#include "runtime/format/reader.h"
#include "runtime/format/writer.h"

#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { WEIGHTS_OFFSET = 65536, BIG_WEIGHT = 3001 };

static const char path[] = "engine.gopt";

static int count_files(void)
{
    DIR *folder = opendir(".");
    int count = -2;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void write_engine(int32_t symbol)
{
    static const char big[BIG_WEIGHT] = {[BIG_WEIGHT - 1] = 7};
    const char *symbols[] = {"n"};
    EngineInput input = {"in", 1, 1, {{symbol, 0}}, .index_limit = 9};
    EngineOutput output = {"out", 9, 1, .dims = {"2 * n"}};
    EngineTables tables = {symbols, 1, &input, 1, &output, 1, NULL, .fault_count = 0};
    EngineCode code = {"target", "riscv", "a,b", "code", 4};

    ErrorText error;
    uint64_t first, second;
    EngineWriter *writer = engine_writer_open(path, &error);
    bool ok = writer && engine_writer_add_weight(writer, "abc", 3, &first, &error) &&
              engine_writer_add_weight(writer, big, sizeof big, &second, &error) &&
              engine_writer_commit(writer, &tables, &code, 1, &error);
    assert(ok && first == 0 && second == GOPT_ALIGNMENT);
}

static bool opens(bool check_weights, ErrorText *error)
{
    EngineFile file;
    bool ok = engine_file_open(&file, path, check_weights, error) == ENGINE_OPENED;
    if (ok)
        engine_file_close(&file);
    return ok;
}

/* Returns the size of the weights. */
static off_t test_round_trip(void)
{
    EngineFile file;
    ErrorText error;
    EngineOpenResult result = engine_file_open(&file, path, true, &error);
    assert(result == ENGINE_OPENED && file.code_count == 1 && file.tables.fault_count == 0);
    assert(file.tables.inputs[0].index_limit == 9 && strcmp(file.tables.symbols[0], "n") == 0);
    assert(strcmp(file.tables.outputs[0].dims[0], "2 * n") == 0);
    assert(file.codes[0].image_bytes == 4 && memcmp(file.codes[0].image, "code", 4) == 0);
    assert(((const char *)file.weights)[GOPT_ALIGNMENT + BIG_WEIGHT - 1] == 7);
    off_t bytes = (off_t)file.weights_bytes;
    engine_file_close(&file);
    return bytes;
}

static void flip_bit(int descriptor, off_t offset)
{
    char byte = 0;
    ssize_t moved = pread(descriptor, &byte, 1, offset);
    byte ^= 1;
    moved += pwrite(descriptor, &byte, 1, offset);
    assert(moved == 2);
}

static void test_damage(off_t weights_bytes)
{
    ErrorText error;
    int descriptor = open(path, O_RDWR);
    off_t size = lseek(descriptor, 0, SEEK_END);
    /* Every byte, but only a sample of the zeros after the header. */
    for (off_t at = 0; at < size; at += at > 100 && at < WEIGHTS_OFFSET - 1000 ? 997 : 1) {
        bool in_weights = at >= WEIGHTS_OFFSET && at < WEIGHTS_OFFSET + weights_bytes;
        flip_bit(descriptor, at);
        assert(!opens(true, &error) && opens(false, &error) == in_weights);
        flip_bit(descriptor, at);
    }
    assert(opens(true, &error));

    const off_t sizes[] = {size + 1, size - 1, WEIGHTS_OFFSET, 20, 0};
    const char *messages[] = {"too long", "cut off", "cut off", "cut off", "not an engine"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        int failed = ftruncate(descriptor, sizes[i]);
        assert(!failed && !opens(true, &error) && strstr(error.text, messages[i]));
    }
    close(descriptor);
}

int main(void)
{
    ErrorText error;
    engine_writer_abandon(engine_writer_open(path, &error));
    assert(count_files() == 0);

    write_engine(0);
    engine_writer_abandon(engine_writer_open(path, &error));
    assert(count_files() == 1);
    test_damage(test_round_trip());

    write_engine(1); /* right checksums, but there is no such symbol */
    assert(!opens(true, &error) && strstr(error.text, "malformed"));
    return 0;
}
