/* Writes an atlas as JSON, or as a web page that holds that JSON. docs/report.md describes both. */
#ifndef GOPT_FRONTEND_DRIVER_PAGE_PAGE_H
#define GOPT_FRONTEND_DRIVER_PAGE_PAGE_H

#include "frontend/driver/page/atlas.h"

/* `summary` is the text of the plain report. */
void atlas_write_json(const Atlas *atlas, const char *title, const char *summary, Text *out);
/* The atlas has been laid out. */
void atlas_write_page(const Atlas *atlas, const char *title, const char *summary, Text *out);

#endif
