/* dot is given only numbered boxes, and the page draws them itself. So no name from a model ever
 * reaches dot, or has to survive its quoting.
 *
 * dot's time grows steeply with the ranks that edges span, and a mask that every layer reads spans
 * them all. Such edges are left out; the page draws them for the selected node. */
#include "frontend/driver/page/graphviz.h"

#include "backend/tool.h"

#include <math.h>
#include <stdlib.h>

enum {
    PIXELS_PER_INCH = 72,
    OPERATOR_WIDTH = 156,
    KERNEL_WIDTH = 216,
    BOX_HEIGHT = 36,
    ROW_HEIGHT = 18, /* of an operator in a kernel's box, as page.js draws it */
    MOST_ROWS = 8,
    LONGEST_SPAN = 40,
    MOST_SPANNED = 20000, /* ranks, by all the edges together */
};

static Point node_size(const AtlasNode *node)
{
    if (!node->schedule)
        return (Point){OPERATOR_WIDTH, BOX_HEIGHT};
    int rows = node->operators.count < MOST_ROWS ? node->operators.count : MOST_ROWS;
    return (Point){KERNEL_WIDTH, BOX_HEIGHT + (rows ? ROW_HEIGHT * rows + 4 : 0)};
}

/* For each edge, the ranks between its reader and the nearest reader of the same node. */
static int *edge_spans(const Drawing *d, Arena *arena)
{
    int *depths = ARENA_NEW(arena, int, d->nodes.count);
    int *nearest = ARENA_NEW(arena, int, d->nodes.count);
    int *spans = ARENA_NEW(arena, int, d->edges.count);
    const AtlasEdge *edges = d->edges.at;
    for (int e = 0; e < d->edges.count; e++)
        if (depths[edges[e].to] <= depths[edges[e].from])
            depths[edges[e].to] = depths[edges[e].from] + 1;
    for (int e = 0; e < d->edges.count; e++)
        if (!nearest[edges[e].from] || depths[edges[e].to] < nearest[edges[e].from])
            nearest[edges[e].from] = depths[edges[e].to];
    for (int e = 0; e < d->edges.count; e++)
        spans[e] = depths[edges[e].to] - nearest[edges[e].from];
    return spans;
}

static int longest_span_drawn(const int *spans, int count)
{
    for (int longest = LONGEST_SPAN;; longest /= 2) {
        int64_t total = 0;
        for (int e = 0; e < count; e++)
            total += spans[e] <= longest ? spans[e] : 0;
        if (total <= MOST_SPANNED)
            return longest;
    }
}

static void write_graph(const Drawing *d, Arena *arena, Text *dot)
{
    text_add(dot, "digraph {\nnodesep=0.25 ranksep=0.3 nslimit=4 nslimit1=4 mclimit=0.5\n"
                  "node [shape=box fixedsize=true label=\"\"]\nedge [arrowhead=none]\n");
    for (int n = 0; n < d->nodes.count; n++) {
        Point size = d->nodes.at[n]->size = node_size(d->nodes.at[n]);
        text_printf(dot, "%d [width=%g height=%g]\n", n, size.x / PIXELS_PER_INCH,
                    size.y / PIXELS_PER_INCH);
    }
    const int *spans = edge_spans(d, arena);
    int longest = longest_span_drawn(spans, d->edges.count);
    for (int e = 0; e < d->edges.count; e++)
        if (spans[e] <= longest)
            text_printf(dot, "%d -> %d\n", d->edges.at[e].from, d->edges.at[e].to);
    text_add(dot, "}\n");
}

static Point read_point(char **rest)
{
    double x = strtod(*rest, rest), y = strtod(*rest, rest);
    return (Point){x * PIXELS_PER_INCH, y * PIXELS_PER_INCH};
}

/* dot's y grows upwards. */
static Point read_position(const Drawing *d, char **rest)
{
    Point at = read_point(rest);
    return (Point){at.x, d->size.y - at.y};
}

static void read_edge(Drawing *d, char *rest, Arena *arena)
{
    long from = strtol(rest, &rest, 10), to = strtol(rest, &rest, 10);
    AtlasEdge *edge = d->edges.at, *end = edge + d->edges.count;
    while (edge < end && (edge->from != from || edge->to != to))
        edge++;
    for (long left = strtol(rest, &rest, 10); edge < end && left > 0 && *rest; left--) {
        Point at = read_position(d, &rest);
        VEC_PUSH(arena, &edge->spline, at);
    }
}

/* Reads dot's format `plain`, and returns whether every node has its place. */
static bool read_layout(Drawing *d, char *text, Arena *arena)
{
    int placed = 0;
    while (text) {
        char *rest = strsep(&text, "\n");
        const char *word = strsep(&rest, " ");
        if (rest && !strcmp(word, "edge")) {
            read_edge(d, rest, arena);
        } else if (rest && !strcmp(word, "graph")) {
            strtod(rest, &rest);
            d->size = read_point(&rest);
        } else if (rest && !strcmp(word, "node") && placed < d->nodes.count &&
                   strtol(rest, &rest, 10) == placed) {
            d->nodes.at[placed++]->centre = read_position(d, &rest);
        }
    }
    return placed == d->nodes.count;
}

/* The slope of the line that best fits the nodes. */
static double lean_of(const Drawing *d)
{
    double x = 0, y = 0, xy = 0, yy = 0, count = d->nodes.count;
    for (int n = 0; n < d->nodes.count; n++) {
        Point at = d->nodes.at[n]->centre;
        x += at.x;
        y += at.y;
        xy += at.x * at.y;
        yy += at.y * at.y;
    }
    return (xy - x * y / count) / fmax(yy - y * y / count, 1);
}

/* Each of many equal layers lies a little to one side of the last, and scrolling down would lose
 * sight of them. A slight shear stands them upright. */
static void straighten(Drawing *d)
{
    static const double steepest = 0.2, least_height = 2000;
    double lean = fmax(-steepest, fmin(steepest, lean_of(d))), left = INFINITY, right = -INFINITY;
    if (d->size.y < least_height)
        return;
    for (int n = 0; n < d->nodes.count; n++) {
        const AtlasNode *node = d->nodes.at[n];
        left = fmin(left, node->centre.x - lean * node->centre.y - node->size.x / 2);
        right = fmax(right, node->centre.x - lean * node->centre.y + node->size.x / 2);
    }
    for (const AtlasEdge *edge = d->edges.at; edge < d->edges.at + d->edges.count; edge++) {
        for (int p = 0; p < edge->spline.count; p++) {
            left = fmin(left, edge->spline.at[p].x - lean * edge->spline.at[p].y);
            right = fmax(right, edge->spline.at[p].x - lean * edge->spline.at[p].y);
        }
    }
    if (right - left > 0.75 * d->size.x)
        return;
    d->size.x = right - left;
    for (int n = 0; n < d->nodes.count; n++)
        d->nodes.at[n]->centre.x -= lean * d->nodes.at[n]->centre.y + left;
    for (const AtlasEdge *edge = d->edges.at; edge < d->edges.at + d->edges.count; edge++)
        for (int p = 0; p < edge->spline.count; p++)
            edge->spline.at[p].x -= lean * edge->spline.at[p].y + left;
}

typedef struct DotRun {
    ToolRun run;
    const char *output; /* NULL unless it has started */
} DotRun;

static const char *program(void)
{
    const char *chosen = getenv("GOPT_DOT");
    return chosen && *chosen ? chosen : "dot";
}

static bool start(ToolFolder *folder, const Drawing *d, DotRun *layout)
{
    Text dot = {0};
    write_graph(d, &folder->arena, &dot);
    const char *input = tool_folder_write(folder, "dot", &dot);
    text_release(&dot);
    if (!input)
        return false;
    const char *output = tool_folder_name(folder, "plain");
    const char *command[] = {program(), "-Tplain", "-o", output, input, NULL};
    int error = tool_start(folder, command, &layout->run);
    layout->output = error ? NULL : output;
    return !error || diag_error(folder->diag, NULL,
                                "cannot run %s, which lays out the graphs of an HTML report: %s; "
                                "install Graphviz, or set GOPT_DOT",
                                program(), strerror(error));
}

static bool finish(ToolFolder *folder, Drawing *d, DotRun layout, Arena *arena, bool quietly)
{
    const char *failure = tool_finish(folder, layout.run);
    if (quietly)
        return false;
    Text plain = {0};
    bool fine = failure || tool_folder_read(folder, layout.output, &plain);
    if (!read_layout(d, text_finish(&plain, &folder->arena), arena) && !failure)
        failure = "it placed only some of the nodes";
    straighten(d);
    return fine && (!failure || diag_error(folder->diag, NULL, "%s could not lay out a graph: %s",
                                           program(), failure));
}

bool atlas_lay_out(Atlas *atlas)
{
    ToolFolder *folder = tool_folder_open(&atlas->ctx->diag);
    DotRun runs[VIEW_COUNT] = {0};
    bool fine = folder;
    for (int v = 0; fine && v < VIEW_COUNT; v++)
        fine = !atlas->views[v].nodes.count || start(folder, &atlas->views[v], &runs[v]);
    for (int v = 0; v < VIEW_COUNT; v++)
        if (runs[v].output)
            fine = finish(folder, &atlas->views[v], runs[v], atlas->arena, !fine);
    tool_folder_close(folder);
    return fine;
}
