/* Places the nodes and edges of an atlas, with Graphviz's dot. */
#ifndef GOPT_FRONTEND_DRIVER_PAGE_GRAPHVIZ_H
#define GOPT_FRONTEND_DRIVER_PAGE_GRAPHVIZ_H

#include "frontend/driver/page/atlas.h"

/* In pixels, from the top left. Returns false after a diagnostic. */
bool atlas_lay_out(Atlas *atlas);

#endif
