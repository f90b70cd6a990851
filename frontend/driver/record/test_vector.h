/* -test-vector: samples that an engine keeps, for `gopt-engine verify` to replay. */
#ifndef GOPT_FRONTEND_DRIVER_RECORD_TEST_VECTOR_H
#define GOPT_FRONTEND_DRIVER_RECORD_TEST_VECTOR_H

#include "backend/backend.h"
#include "frontend/driver/profiles/variants.h"

/* Adds a section for each sample. The module is at the loop level. Returns false after a
 * diagnostic. */
bool store_test_vectors(const Module *module, const Variants *variants, EngineBuild *engine);

#endif
