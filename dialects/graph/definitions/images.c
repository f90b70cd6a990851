/* ImageDecoder. The runtime gives red, green and blue, and any other pixel format is a generate,
 * which fuses into what reads it. */
#include "dialects/graph/definitions/steps.h"
#include "dialects/loop/flow.h"

enum { RGB, BGR, GRAYSCALE };

/* The weights are those of ITU-R BT.601, in 16 bits. */
static Value *luma(Builder *b, Value *rgb, Index at)
{
    static const int weights[IMAGE_CHANNELS] = {19595, 38470, 7471};
    Value *sum = arith_int(b, type_scalar(b->ctx, ELEM_I32), 1 << 15);
    for (int c = 0; c < IMAGE_CHANNELS; c++) {
        Value *x =
            arith_cast(b, tile_load(b, rgb, with_axis(at, 2, dim_const(b->ctx, c))), ELEM_I32);
        sum = arith_binary(b, ARITH_ADD, sum, with_number(b, ARITH_MUL, x, weights[c]));
    }
    return arith_cast(b, with_number(b, ARITH_SHR, sum, 16), ELEM_U8);
}

Value *expand_image_decoder(Builder *b, const ImageDecoderOp *op)
{
    int format = require_one_of(op->op, "pixel_format", WORDS("RGB", "BGR", "Grayscale"));
    if (format < 0)
        return NULL;
    Value *rgb = flow_decode_image(b, op->stream);
    if (format == RGB)
        return rgb;
    Space y = generate_begin(b, format == BGR ? value_shape(rgb) : rows_along(value_shape(rgb), 2));
    if (format == GRAYSCALE)
        return generate_end(b, y, luma(b, rgb, y.index));
    Dim mirrored = dim_sub(dim_const(b->ctx, IMAGE_CHANNELS - 1), y.index.at[2]);
    return generate_end(b, y, tile_load(b, rgb, with_axis(y.index, 2, mirrored)));
}
