/* Graphs that are built a launch at a time, and patched once they are executable. Only chains are
 * emulated, so a node is a position in its graph. */
#include "driver/driver.h"

#include <stdlib.h>

static CUresult describe_node(Driver *driver, const CUDA_KERNEL_NODE_PARAMS_v1 *launch, Work *work)
{
    TRY(require_pointer(driver, launch));
    return describe_launch(driver, launch, work);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER(NEED_WORKING_CONTEXT);
    TRY(require_pointer(driver, graph));
    if (flags != 0)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    *graph = object_create(driver, OBJECT_GRAPH, allocate(1, sizeof(WorkList)));
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *launch)
{
    ENTER(NEED_WORKING_CONTEXT);
    TRY(require_pointer(driver, node));
    WorkList *nodes = object_find(driver, OBJECT_GRAPH, graph);
    if (!nodes)
        return CUDA_ERROR_INVALID_HANDLE;
    if (count != (nodes->count > 0) ||
        (count && (!dependencies || *dependencies != nodes->at[nodes->count - 1].node)))
        return driver_refuse(driver, CUDA_ERROR_NOT_SUPPORTED,
                             "a node must depend on just the one before it");
    Work work;
    TRY(describe_node(driver, launch, &work));
    work.in_graph = true;
    *node = work.node = object_create(driver, OBJECT_NODE, duplicate(&graph, sizeof(CUgraph)));
    APPEND(*nodes, work);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1 *launch)
{
    ENTER(NEED_WORKING_CONTEXT);
    WorkList *nodes = object_find(driver, OBJECT_EXECUTABLE, executable);
    const CUgraph *owner = object_find(driver, OBJECT_NODE, node);
    if (!nodes || !owner || !object_find(driver, OBJECT_GRAPH, *owner))
        return CUDA_ERROR_INVALID_HANDLE;
    for (Work *old = nodes->at; old < nodes->at + nodes->count; old++) {
        if (old->node != node)
            continue;
        Work work;
        TRY(describe_node(driver, launch, &work));
        free(old->launch.parameters);
        old->function = work.function;
        old->launch = work.launch;
        return CUDA_SUCCESS;
    }
    return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE, "the node is not one of this graph's");
}
