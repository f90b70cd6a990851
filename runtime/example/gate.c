/* A plugin with one operator, com.example::Gate. It cuts the last axis of x into the halves a and
 * b, and gives LeakyRelu(a, alpha) * b.
 *
 *     cc -shared -fPIC -O2 -Ibuild/include runtime/example/gate.c -o libgate.so
 *
 * Its GPU kernel is PTX, launched through the driver, so building it needs no CUDA toolkit. */
#include <gopt-plugin.h>

#include <dlfcn.h>
#include <stdlib.h>

typedef struct Parameters {
    float alpha;
} Parameters;

static const char *shape(GoptNode *node)
{
    if (node->input_count != 1 || node->output_count != 1)
        return "it has one input and one output";
    const GoptShape *x = &node->inputs[0];
    if (x->type != GOPT_FLOAT32 || x->rank == 0)
        return "its input must be float32, and have an axis";
    GoptSize width = x->sizes[x->rank - 1];
    GoptSize half = node->combine(node, width, GOPT_SIZE_DIVIDE, node->number(node, 2));
    node->require(node, node->combine(node, half, GOPT_SIZE_ADD, half), GOPT_SIZE_EQUAL, width,
                  "the last axis must have an even size");
    node->outputs[0] = *x;
    node->outputs[0].sizes[x->rank - 1] = half;

    GoptAttribute alpha = node->attribute(node, "alpha");
    if (alpha.count && (alpha.count > 1 || !alpha.floats))
        return "`alpha` must be one number";
    ((Parameters *)node->parameters)->alpha = alpha.count ? (float)alpha.floats[0] : 0;
    return NULL;
}

static int64_t row_count(const GoptTensor *y)
{
    int64_t rows = 1;
    for (int d = 0; d < y->rank - 1; d++)
        rows *= y->shape[d];
    return rows;
}

/* On the CPU */

static void gate_rows(const void *arguments, int64_t begin, int64_t end)
{
    const GoptKernelCall *call = arguments;
    int64_t half = call->outputs->shape[call->outputs->rank - 1];
    float alpha = ((const Parameters *)call->parameters)->alpha;
    for (int64_t row = begin; row < end; row++) {
        const float *a = (const float *)call->inputs->data + 2 * row * half, *b = a + half;
        float *y = (float *)call->outputs->data + row * half;
        for (int64_t i = 0; i < half; i++)
            y[i] = (a[i] < 0 ? alpha * a[i] : a[i]) * b[i];
    }
}

static const char *run(const GoptKernelCall *call)
{
    call->parallel(call->pool, gate_rows, call, row_count(call->outputs), 16);
    return NULL;
}

/* On a GPU, where a thread makes one element */

enum { BLOCK_THREADS = 128 };

static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry gate(.param .u64 x, .param .u64 y, .param .u64 count, .param .u64 half,\n"
    "                     .param .f32 alpha) {\n"
    "  .reg .pred %p<2>; .reg .b32 %r<3>; .reg .f32 %f<4>; .reg .b64 %rd<8>;\n"
    "  ld.param.u64 %rd0, [x]; ld.param.u64 %rd1, [y];\n"
    "  ld.param.u64 %rd2, [count]; ld.param.u64 %rd3, [half]; ld.param.f32 %f0, [alpha];\n"
    "  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;\n"
    "  cvt.u64.u32 %rd4, %r2; mad.wide.u32 %rd4, %r0, %r1, %rd4;\n"
    "  setp.ge.u64 %p0, %rd4, %rd2; @%p0 bra done;\n"
    "  div.u64 %rd5, %rd4, %rd3; mad.lo.u64 %rd5, %rd5, %rd3, %rd4;\n"
    "  mad.lo.u64 %rd5, %rd5, 4, %rd0; mad.lo.u64 %rd6, %rd3, 4, %rd5;\n"
    "  ld.global.f32 %f1, [%rd5]; ld.global.f32 %f2, [%rd6];\n"
    "  setp.lt.f32 %p1, %f1, 0f00000000; @%p1 mul.f32 %f1, %f1, %f0;\n"
    "  mul.f32 %f3, %f1, %f2; mad.lo.u64 %rd7, %rd4, 4, %rd1; st.global.f32 [%rd7], %f3;\n"
    "done:\n"
    "  ret;\n"
    "}\n";

/* What a session keeps. */
typedef struct Gpu {
    void *driver, *module, *kernel;
    int (*launch)(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned, void *stream, void **parameters, void **extra);
} Gpu;

static void release(void *context)
{
    Gpu *gpu = context;
    if (gpu->module)
        ((int (*)(void *))dlsym(gpu->driver, "cuModuleUnload"))(gpu->module);
    if (gpu->driver)
        dlclose(gpu->driver);
    free(gpu);
}

static Gpu *load(void)
{
    Gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return NULL;
    if ((gpu->driver = dlopen("libcuda.so.1", RTLD_NOW))) {
        int (*load_module)(void **, const void *) = dlsym(gpu->driver, "cuModuleLoadData");
        int (*find)(void **, void *, const char *) = dlsym(gpu->driver, "cuModuleGetFunction");
        gpu->launch = dlsym(gpu->driver, "cuLaunchKernel");
        if (load_module(&gpu->module, ptx) == 0 && find(&gpu->kernel, gpu->module, "gate") == 0)
            return gpu;
    }
    release(gpu);
    return NULL;
}

static const char *launch(const GoptKernelCall *call)
{
    if (!*call->context && !(*call->context = load()))
        return "cannot load the GPU kernel";
    const Gpu *gpu = *call->context;
    void *x = call->inputs->data, *y = call->outputs->data;
    int64_t half = call->outputs->shape[call->outputs->rank - 1];
    int64_t count = row_count(call->outputs) * half;
    float alpha = ((const Parameters *)call->parameters)->alpha;
    unsigned blocks = (unsigned)((count + BLOCK_THREADS - 1) / BLOCK_THREADS);
    void *parameters[] = {(void *)&x, (void *)&y, &count, &half, &alpha};
    if (count && gpu->launch(gpu->kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, call->stream,
                             parameters, NULL) != 0)
        return "cannot launch the GPU kernel";
    return NULL;
}

static const GoptOperator gate = {"com.example", "Gate", shape, run, launch, release};

const GoptPlugin gopt_plugin = {GOPT_PLUGIN_VERSION, 1, &gate};
