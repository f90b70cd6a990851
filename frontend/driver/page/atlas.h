/* What -report=FILE shows: a model as three graphs, whose nodes keep their IR as text. Each is
 * taken as the compilation passes it, since the passes work in place. */
#ifndef GOPT_FRONTEND_DRIVER_PAGE_ATLAS_H
#define GOPT_FRONTEND_DRIVER_PAGE_ATLAS_H

#include "frontend/driver/precision/precision.h"
#include "ir/builtin.h"

typedef enum View { VIEW_MODEL, VIEW_OPERATORS, VIEW_KERNELS, VIEW_COUNT } View;

typedef VEC(int) Numbers;

typedef struct Point {
    double x, y;
} Point;

typedef struct AtlasNode {
    const char *role;  /* "input", "output", "operator" or "kernel" */
    const char *title; /* the name of the operator, the kind of schedule, the input or the output */
    const char *type;
    int number;
    bool only_moves;
    const Op *op; /* until the next pass; NULL for an input or an output */
    Loc loc;
    int ir, loop_ir; /* of `listings`, or -1 */

    /* Of a kernel. */
    const char *schedule;
    bool on_gpu;
    Numbers operators; /* the nodes of VIEW_OPERATORS that it computes */
    int chained_to;    /* the kernel whose launch runs it, or -1 */

    Point centre, size;
} AtlasNode;

typedef struct AtlasEdge {
    int from, to;
    VEC(Point) spline; /* none if the edge is too long to draw */
} AtlasEdge;

/* Edges lead to later nodes, and are in the order of those. */
typedef struct Drawing {
    VEC(AtlasNode *) nodes;
    VEC(AtlasEdge) edges;
    Point size;
} Drawing;

typedef struct MissedFusion {
    Loc loc;
    const char *message;
} MissedFusion;

typedef struct Atlas {
    Context *ctx;
    Arena *arena;
    bool with_listings;
    Drawing views[VIEW_COUNT];
    VEC(const char *) listings;
    VEC(MissedFusion) missed;
    const char *target;
    const PrecisionTable *precision; /* NULL if no layer was to be narrowed */
    Map operators; /* from the name of a place to the Numbers of the operators that stem from it */
    Map kernels;   /* by location */
} Atlas;

/* Call this before the first pass. */
Atlas atlas_start(const Module *module, bool with_listings, Arena *arena);
/* Call this after the last pass of the module's level. */
void atlas_level(Atlas *atlas, const Module *module);

/* The graph operators that went into a kernel, in the graph's order. */
Numbers atlas_operators_of(const Atlas *atlas, Loc kernel);

/* Whether it is an operator of the model, and not a constant or a list of sizes. */
bool is_operator(const OpDef *def);
/* A node's name, or a line's number. Interned. */
const char *place_name(Context *ctx, Loc place);

#endif
