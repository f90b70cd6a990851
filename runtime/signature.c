/* A key and a signature are each a line of Base64, with the algorithm and the key's number first.
 * A signature's file also has a trusted comment, and a second signature that covers it.
 *
 * A mapped file could change after it has been checked, so the engine is copied first, and only the
 * copy is checked and used. Nothing in it but the header is decoded before it is trusted. */
#include "runtime/signature.h"

#include "runtime/library.h"
#include "runtime/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNTRUSTED_COMMENT "untrusted comment: "
#define TRUSTED_COMMENT "trusted comment: "

enum { SIGNATURE_BYTES = 64, LONGEST_FILE = 16384, BASE64_ORIGINAL = 1 };

typedef struct Sodium {
    int (*init)(void);
    int (*from_base64)(void *bytes, size_t room, const char *text, size_t length,
                       const char *ignored, size_t *written, const char **end, int variant);
    int (*blake2b)(void *hash, size_t hash_bytes, const void *data, unsigned long long bytes,
                   const void *key, size_t key_bytes);
    int (*verify)(const void *signature, const void *data, unsigned long long bytes,
                  const void *key);
} Sodium;

static const LibraryFunction sodium_functions[] = {
    {"sodium_init", offsetof(Sodium, init)},
    {"sodium_base642bin", offsetof(Sodium, from_base64)},
    {"crypto_generichash_blake2b", offsetof(Sodium, blake2b)},
    {"crypto_sign_ed25519_verify_detached", offsetof(Sodium, verify)},
    {0},
};

typedef struct Key {
    char algorithm[2], number[8], bytes[32];
} Key;

typedef struct Signature {
    struct {
        char algorithm[2], key_number[8], bytes[SIGNATURE_BYTES];
    } of_file;
    char of_comment[SIGNATURE_BYTES];
    const char *comment;
    size_t comment_length;
    char path[PATH_MAX + sizeof ".minisig"], text[LONGEST_FILE];
} Signature;

static GoptStatus open_sodium(Sodium *sodium)
{
    void *library = library_open("libsodium.so.26");
    if (!library)
        library = library_open("libsodium.so.23");
    if (!library)
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED, "checking a signature needs libsodium: %s",
                           dlerror());
    const char *missing = library_find(library, sodium_functions, sodium);
    dlclose(library);
    if (missing)
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED, "libsodium has no %s", missing);
    return sodium->init() < 0 ? STATUS_FAIL(GOPT_ERROR_SYSTEM, "libsodium does not start")
                              : GOPT_OK;
}

/* Moves on to the next line if this one starts with `prefix`, and gives the rest of it. */
static const char *take_line(const char **text, const char *prefix, size_t *length)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0)
        return NULL;
    const char *line = *text + strlen(prefix), *end = strchrnul(line, '\n');
    *length = (size_t)(end - line) - (end > line && end[-1] == '\r');
    *text = *end ? end + 1 : end;
    return line;
}

static bool take_base64(const Sodium *sodium, const char **text, void *bytes, size_t wanted)
{
    size_t length = 0, written = 0;
    const char *line = take_line(text, "", &length);
    return !sodium->from_base64(bytes, wanted, line, length, " ", &written, NULL,
                                BASE64_ORIGINAL) &&
           written == wanted;
}

/* `resolved` is the engine's name without links. Looking there first lets one link switch an engine
 * and its signature together. */
static GoptStatus read_signature(const Sodium *sodium, const char *path, const char *resolved,
                                 Signature *signature)
{
    snprintf(signature->path, sizeof signature->path, "%s.minisig", resolved);
    if (access(signature->path, F_OK) != 0)
        snprintf(signature->path, sizeof signature->path, "%s.minisig", path);
    int descriptor = open(signature->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t bytes = descriptor < 0 ? -1 : read(descriptor, signature->text, LONGEST_FILE - 1);
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    if (bytes < 0)
        return STATUS_FAIL(GOPT_ERROR_UNTRUSTED,
                           "cannot read the signature %s: %s; `minisign -S -m ENGINE` makes one",
                           signature->path, strerror(cause));

    const char *text = signature->text, *algorithm = signature->of_file.algorithm;
    size_t length;
    if (take_line(&text, UNTRUSTED_COMMENT, &length) &&
        take_base64(sodium, &text, &signature->of_file, sizeof signature->of_file) &&
        (signature->comment = take_line(&text, TRUSTED_COMMENT, &signature->comment_length)) &&
        take_base64(sodium, &text, signature->of_comment, sizeof signature->of_comment) &&
        algorithm[0] == 'E' && (algorithm[1] == 'D' || algorithm[1] == 'd'))
        return GOPT_OK;
    return STATUS_FAIL(GOPT_ERROR_UNTRUSTED, "%s is damaged, or is no signature of minisign's",
                       signature->path);
}

/* As minisign shows it. */
static uint64_t shown_number(const char *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static GoptStatus find_key(const Sodium *sodium, const char *keys, const Signature *signature,
                           Key *found)
{
    uint64_t wanted = shown_number(signature->of_file.key_number);
    ErrorText known = {""};
    bool is_found = false;
    size_t length;
    while (*(keys += strspn(keys, " \r\n"))) {
        Key key;
        if (take_line(&keys, UNTRUSTED_COMMENT, &length))
            continue;
        if (!take_base64(sodium, &keys, &key, sizeof key) || memcmp(key.algorithm, "Ed", 2) != 0)
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                               "the trusted key is not a public key of minisign's");
        error_text_append(&known, "%s%" PRIX64, *known.text ? ", " : "", shown_number(key.number));
        if (shown_number(key.number) == wanted) {
            *found = key;
            is_found = true;
        }
    }
    if (!*known.text)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the trusted key is empty");
    return is_found ? GOPT_OK
                    : STATUS_FAIL(GOPT_ERROR_UNTRUSTED,
                                  "the engine is signed with the key %" PRIX64
                                  ", which is not among the trusted: %s",
                                  wanted, known.text);
}

/* The algorithm ED signs a hash of the file, and the older Ed the file itself. */
static GoptStatus verify(const Sodium *sodium, const EngineFile *file, const Key *key,
                         Signature *signature)
{
    char hash[64];
    bool is_hashed = signature->of_file.algorithm[1] == 'D';
    if ((is_hashed &&
         sodium->blake2b(hash, sizeof hash, file->mapping, file->mapping_bytes, NULL, 0) != 0) ||
        sodium->verify(signature->of_file.bytes, is_hashed ? hash : file->mapping,
                       is_hashed ? sizeof hash : file->mapping_bytes, key->bytes) != 0)
        return STATUS_FAIL(GOPT_ERROR_UNTRUSTED,
                           "the engine does not match its signature %s: one of them has been "
                           "changed or replaced",
                           signature->path);

    char *both = signature->text;
    memmove(both + SIGNATURE_BYTES, signature->comment, signature->comment_length);
    memcpy(both, signature->of_file.bytes, SIGNATURE_BYTES);
    if (sodium->verify(signature->of_comment, both, SIGNATURE_BYTES + signature->comment_length,
                       key->bytes) != 0)
        return STATUS_FAIL(GOPT_ERROR_UNTRUSTED, "the trusted comment in %s has been changed",
                           signature->path);
    return GOPT_OK;
}

static GoptStatus check_signature(const EngineFile *file, const char *path, const char *resolved,
                                  const char *keys)
{
    Sodium sodium;
    Key key;
    Signature *signature = calloc(1, sizeof *signature);
    GoptStatus status = signature ? open_sodium(&sodium) : status_out_of_memory();
    if (signature && status == GOPT_OK &&
        (status = read_signature(&sodium, path, resolved, signature)) == GOPT_OK &&
        (status = find_key(&sodium, keys, signature, &key)) == GOPT_OK)
        status = verify(&sodium, file, &key, signature);
    free(signature);
    return status;
}

static GoptStatus status_of(EngineOpenResult result)
{
    return result == ENGINE_OPENED    ? GOPT_OK
           : result == ENGINE_INVALID ? GOPT_ERROR_ENGINE
                                      : GOPT_ERROR_SYSTEM;
}

GoptStatus checked_file_open(EngineFile *file, const char *path, const GoptOpenOptions *options)
{
    ErrorText *error = status_message();
    if (!options->trusted_key)
        return status_of(engine_file_open(file, path, !options->skip_weight_checksum, error));

    char *real = realpath(path, NULL);
    const char *resolved = real ? real : path;
    GoptStatus status = status_of(engine_file_copy(file, resolved, error));
    if (status == GOPT_OK)
        status = check_signature(file, path, resolved, options->trusted_key);
    if (status == GOPT_OK && !engine_file_decode(file, error))
        status = GOPT_ERROR_ENGINE;
    if (status != GOPT_OK)
        engine_file_close(file);
    free(real);
    return status;
}
