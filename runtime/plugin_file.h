/* A plugin's library. It is copied into sealed memory first, so the bytes that are hashed are the
 * bytes that get loaded, whatever then happens to the file. */
#ifndef GOPT_RUNTIME_PLUGIN_FILE_H
#define GOPT_RUNTIME_PLUGIN_FILE_H

#include "common/sha256.h"
#include "runtime/gopt-plugin.h"

typedef struct PluginFile {
    const char *path; /* borrowed, for messages */
    int descriptor;
    Sha256 hash;
    void *library;
    const GoptPlugin *plugin; /* NULL until it is loaded */
} PluginFile;

/* Copies and hashes the file, and runs none of it. Close it even after a failure. */
GoptStatus plugin_file_open(PluginFile *file, const char *path);
/* Loads the copy, unless that has been done, and checks its table. */
GoptStatus plugin_file_load(PluginFile *file);
void plugin_file_close(PluginFile *file);

/* The operator of a loaded plugin that is spelled DOMAIN::NAME, or NULL. */
const GoptOperator *plugin_file_find(const PluginFile *file, const char *spelling);

#endif
