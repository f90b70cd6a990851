/* The input is a .npy file. An array that is read must also survive being written and read. */
#include "runtime/cli/npy.h"

#include "fuzz.h"
#include "runtime/format/element.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static void write_and_read(const NpyArray *array)
{
    char *file = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&file, &size);
    assert(out);
    npy_write(out, array);
    fclose(out);
    NpyArray again;
    ErrorText error;
    assert(npy_read(input_file(file, size), &again, &error));
    assert(again.type == array->type && again.rank == array->rank && again.bytes == array->bytes);
    assert(!memcmp(again.shape, array->shape, sizeof again.shape));
    assert(!memcmp(again.data, array->data, again.bytes));
    free(again.data);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    NpyArray array;
    ErrorText error = {""};
    if (!npy_read(input_file(data, size), &array, &error)) {
        assert(*error.text && !array.data);
        puts(error.text);
        return 0;
    }
    printf("%zu bytes of %s\n", array.bytes, engine_element(array.type)->name);
    write_and_read(&array);
    for (int32_t type = 0; type <= ENGINE_ELEMENT_LIMIT; type++)
        npy_require_type(&array, type, &error);
    free(array.data);
    return 0;
}
