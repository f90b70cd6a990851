/* The expected outputs come from the user and are not computed here, so they are independent of
 * gopt and of the machine that it runs on. */
#include "frontend/driver/record/test_vector.h"

#include "frontend/driver/samples.h"

static void put_array(FILE *out, const NpyArray *array)
{
    codec_put_number(out, array->rank);
    for (int d = 0; d < array->rank; d++)
        codec_put_number(out, array->shape[d]);
    codec_put_blob(out, array->data, array->bytes);
}

static bool read_outputs(const Op *func, Sample sample, Arrays outputs)
{
    const Value *buffers = func->regions[0].args + func_input_count(func);
    bool has_any = false;
    for (int i = 0; i < outputs.count; i++) {
        if (!sample_read_output(func, sample, i, (int32_t)value_elem(&buffers[i]), &outputs.at[i]))
            return false;
        has_any |= outputs.at[i].data != NULL;
    }
    Context *ctx = func->ctx;
    return has_any ||
           diag_error(&ctx->diag, loc_file(&ctx->arena, intern(ctx, sample.path), 0, 0),
                      "a test vector needs an expected output, such as output_0.npy, but the "
                      "sample has none");
}

static bool store_sample(const Variants *variants, const Op *func, Sample sample, FILE *out)
{
    const VerifyOptions *options = &variants->options->verify;
    Arrays inputs, outputs = arrays_create(func->regions[0].arg_count - func_input_count(func));
    bool fine = sample_read_inputs(func, sample, &inputs) &&
                variants_pick(variants, func, sample, inputs) &&
                read_outputs(func, sample, outputs);
    fwrite((double[]){options->rtol, options->atol}, sizeof(double), 2, out);
    for (int i = 0; fine && i < inputs.count; i++)
        put_array(out, &inputs.at[i]);
    for (int i = 0; fine && i < outputs.count; i++) {
        codec_put_number(out, outputs.at[i].data != NULL);
        if (outputs.at[i].data)
            put_array(out, &outputs.at[i]);
    }
    arrays_release(&inputs);
    arrays_release(&outputs);
    return fine;
}

bool store_test_vectors(const Module *module, const Variants *variants, EngineBuild *engine)
{
    const Op *func = module_body(module)->first;
    Samples samples = {0};
    bool fine =
        !func || samples_find(func, variants->options->test_vector, variants->arena, &samples);
    for (int i = 0; fine && i < samples.count; i++)
        fine = store_sample(variants, func, samples.at[i],
                            backend_engine_annex(engine, ENGINE_SECTION_TEST_VECTOR));
    return fine;
}
