/* Protocol buffers have no magic number, so a wrong file would fail at some arbitrary byte. The
 * usual wrong files are recognized first, in order to say what they are. */
#include "frontend/onnx/file.h"

#include <ctype.h>

static bool has_magic(Bytes contents, size_t offset, const char *magic)
{
    size_t length = strlen(magic);
    return contents.size >= offset + length && !memcmp(contents.at + offset, magic, length);
}

const char *file_as_placeholder(Bytes contents)
{
    if (has_magic(contents, 0, "version https://git-lfs"))
        return "a Git LFS pointer; fetch the real file with `git lfs pull`";
    size_t start = 0;
    while (start < contents.size && isspace(contents.at[start]))
        start++;
    if (has_magic(contents, start, "<!DOCTYPE") || has_magic(contents, start, "<!doctype") ||
        has_magic(contents, start, "<html"))
        return "an HTML page; download the raw file instead of the page about it";
    return NULL;
}

static const struct {
    size_t offset;
    const char *magic, *description;
} formats[] = {
    {0, "PK\3\4", "a zip archive or a PyTorch checkpoint; unpack it, or export it to ONNX"},
    {0, "\x80\2", "a pickle, such as a PyTorch checkpoint; export it to ONNX"},
    {0, "\x80\4", "a pickle, such as a PyTorch checkpoint; export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive; unpack it"},
    {0, "\3757zXZ", "an xz archive; unpack it"},
    {0, "\x28\xb5\x2f\xfd", "a zstd archive; unpack it"},
    {0, "BZh", "a bzip2 archive; unpack it"},
    {257, "ustar", "a tar archive; unpack it"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX"},
    {0, "GGUF", "a GGUF file; export the original model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "in ONNX Runtime's own format; use the model that it was made from"},
    {0, "{", "JSON text"},
    {8, "{\"", "a safetensors file, which holds only weights; export the model to ONNX"},
};

const char *file_as_other_format(Bytes contents)
{
    /* Nearly every model starts with the tag of `ir_version`, and may have any bytes after it. */
    if (has_magic(contents, 0, "\x08"))
        return NULL;
    if (!contents.size)
        return "empty";
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (has_magic(contents, formats[i].offset, formats[i].magic))
            return formats[i].description;
    return file_as_placeholder(contents);
}
