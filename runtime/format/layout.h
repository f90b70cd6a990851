/* The bytes of an engine file:
 *
 *     header | zeros up to 64 KB | weights | table of sections | sections
 *
 * Weights come first because they are streamed out before the code exists. Numbers are
 * little-endian, and codec.h has the values inside a section. */
#ifndef GOPT_RUNTIME_FORMAT_LAYOUT_H
#define GOPT_RUNTIME_FORMAT_LAYOUT_H

#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "numbers are stored as they are in memory");

#define ENGINE_MAGIC "\x89GOPT\r\n\x1a"

enum {
    /* An engine has the least version that serves it, so that older runtimes can open it. */
    ENGINE_FIRST_VERSION = 1,
    ENGINE_VERSION_WITH_IMAGES = 2,  /* its code may call GoptCall.decode_image */
    ENGINE_VERSION_WITH_DEMANDS = 3, /* it has a section that a runtime must not skip */
    ENGINE_NEWEST_VERSION = 3,
    ENGINE_WEIGHTS_OFFSET = 64 * 1024, /* the largest page size in use */
};

typedef struct EngineHeader {
    char magic[8];
    uint32_t version;
    uint32_t section_count;
    uint64_t weights_bytes;
    uint64_t tail_bytes; /* of the table and the sections */
    uint64_t weights_checksum;
    uint64_t tail_checksum;
    uint64_t header_checksum; /* of the fields above */
} EngineHeader;

/* A reader skips kinds that it does not know, so one that only informs needs no new version. */
typedef enum EngineSectionKind {
    ENGINE_SECTION_SYMBOLS = 1, /* a list of strings */
    ENGINE_SECTION_INPUTS,      /* a list of: name, type, a list of (symbol, size), index limit */
    ENGINE_SECTION_OUTPUTS,     /* a list of: name, type, a list of strings */
    ENGINE_SECTION_FAULTS,      /* a list of strings */
    ENGINE_SECTION_CODE,        /* target, architecture, features, blob; one section a target */
    /* Target, sm, bytes of weights, checks, copies; for the inputs and for the outputs, a list of
     * whether each is on the device; a list of: PTX, blob; a list of: name, module, threads, shared
     * bytes. It comes after the inputs and outputs. */
    ENGINE_SECTION_GPU,
    ENGINE_SECTION_LABELS, /* a list of strings; it may be missing */

    /* The rest are annexes, which their users encode and decode. */
    ENGINE_SECTION_PROVENANCE, /* a list of strings: keys and values in turn */
    ENGINE_SECTION_REPORT,     /* see outline.h; one section a target */
    /* Two doubles, rtol and atol; each input as a list of sizes and a blob; for each output,
     * whether it is given, and if so the same. One section a sample. */
    ENGINE_SECTION_TEST_VECTOR,
    ENGINE_SECTION_PROFILES, /* a list of lists of: symbol, least, typical, greatest */
    ENGINE_SECTION_METADATA, /* what the model says of itself; see docs/format.md */

    /* From here on, a runtime that skipped the section would run the engine wrongly. */
    ENGINE_FIRST_DEMAND = 64,
    /* A list of operators, as GoptCall.call_plugin numbers them. Each is a string: the SHA-256 of
     * its plugin in hexadecimal, a space, and DOMAIN::NAME. */
    ENGINE_SECTION_PLUGINS,
    /* A list of: input, output, whether it appends, the axis that grows or -1. See state.h. */
    ENGINE_SECTION_STATE,
} EngineSectionKind;

typedef struct EngineSection {
    uint64_t kind;
    uint64_t offset; /* from the end of the table */
    uint64_t bytes;
} EngineSection;

#endif
