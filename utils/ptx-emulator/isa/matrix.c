/* ldmatrix and mma.sync.
 *
 * One rule gives all their layouts. A register, across the warp, is a tile of 8 rows of 16 bytes,
 * of which lane l has bytes 4 (l % 4) to 4 (l % 4) + 3 of row l / 4.
 *
 *   A (16 x K)  Registers 0 and 1 are its upper and lower rows; 2 and 3 continue them along K.
 *   B (K x 8)   Register 0 has a column in each row; register 1 continues them along K.
 *   C (16 x 8)  Lane l has columns 2 (l % 4) and 2 (l % 4) + 1 of row l / 4, then of that row + 8.
 *
 * m8n8k16 has the upper rows alone.
 */
#include "isa/decode.h"
#include "isa/number.h"

enum { M = 16, N = 8, MAX_K = 32, TILE_ROWS = 8, LANES_PER_ROW = 4 };
/* In the `mode` of ldmatrix. sm_75 wants valid addresses even from the lanes that give no row. */
enum { TRANSPOSED = 1, CHECKS_ALL_LANES = 2 };

static uint32_t row_pair(const Access *access, unsigned row, unsigned pair)
{
    uint32_t value;
    memcpy(&value, access->bytes[row] + 4 * pair, sizeof value);
    return value;
}

static uint32_t row_element(const Access *access, unsigned row, unsigned column)
{
    uint16_t value;
    memcpy(&value, access->bytes[row] + 2 * column, sizeof value);
    return value;
}

/* Lanes 8 i to 8 i + 7 give the addresses of the rows of tile i. */
VECTORIZED static void load_matrices(Warp *warp, const Instruction *in)
{
    Access access;
    if ((in->mode & CHECKS_ALL_LANES) && in->space == SPACE_SHARED &&
        !(locate(warp, in, 0, &access) && access_check_shared(warp, &access)))
        return;
    warp->active = low_bits(TILE_ROWS * in->result_count);
    if (!locate(warp, in, 0, &access) || !access_load(warp, in->space, &access))
        return;
    warp->active = warp->result_known = ALL_LANES;
    for (unsigned tile = 0; tile < in->result_count; tile++) {
        unsigned top = tile * TILE_ROWS;
        Lanes values;
        if (in->mode & TRANSPOSED) {
            FOR_LANES(lane) {
                unsigned row = top + 2 * (lane % LANES_PER_ROW), column = lane / LANES_PER_ROW;
                values[lane] =
                    row_element(&access, row, column) | row_element(&access, row + 1, column) << 16;
            }
        } else {
            FOR_LANES(lane)
                values[lane] = row_pair(&access, top + lane / LANES_PER_ROW, lane % LANES_PER_ROW);
        }
        write_result(warp, in, tile, values);
    }
}

static void decode_ldmatrix(Decoder *d)
{
    Instruction *in = d->in;
    int log_count = take_one_of(d, "x1 x2 x4");
    require(d, log_count >= 0 && take(d, "m8n8") && type_is(in->type, KIND_BITS, 16));
    in->mode = take(d, "trans") ? TRANSPOSED : 0;
    if (d->parser->program->target == 75)
        in->mode |= CHECKS_ALL_LANES;
    in->space = take_one_of(d, "shared shared::cta") >= 0 ? SPACE_SHARED : SPACE_GENERIC;
    in->size = 16;
    in->execute = load_matrices;
    read_result_vector(d, B32, log_count < 0 ? 1 : 1 << log_count, false);
    read_address(d, in->space);
}

/* Bytes are exact as floats, and so is a sum of 32 of their products. Hardware ignores the low
 * bits of a tf32 operand. */
INLINE float operand_value(uint32_t bits, Kind kind, unsigned width)
{
    if (width == 8)
        return kind == KIND_SIGNED ? (float)(int8_t)bits : (float)(uint8_t)bits;
    if (width == 16)
        return kind == KIND_BFLOAT ? bf16_value(bits) : f16_value(bits);
    return as_f32(bits & TF32_BITS);
}

/* Converts one register to 8 rows, `stride` apart. */
INLINE void unpack_tile(const Lanes lanes, Kind kind, float *rows, unsigned stride, unsigned width)
{
    unsigned per_lane = 32 / width, per_row = LANES_PER_ROW * per_lane;
    float values[WARP_SIZE * 4];
    FOR_LANES(lane)
        for (unsigned i = 0; i < per_lane; i++)
            values[lane * per_lane + i] =
                operand_value((uint32_t)lanes[lane] >> i * width, kind, width);
    for (unsigned row = 0; row < TILE_ROWS; row++)
        memcpy(rows + row * stride, values + row * per_row, per_row * sizeof(float));
}

/* Sets `product` to A times B, and returns the number of sources that they take. */
INLINE unsigned multiply(const Warp *warp, const Instruction *in, float product[M][N],
                         unsigned width)
{
    unsigned tiles = in->size, tile_columns = 128 / width, halves = in->result_count / 2;
    Kind a_kind = in->from.kind, b_kind = in->mode;
    float a[M][MAX_K], b_transposed[N][MAX_K], b[MAX_K][N];
    for (unsigned tile = 0; tile < tiles; tile++) {
        unsigned k = tile * tile_columns;
        unpack_tile(source_lanes(warp, in, halves * tile), a_kind, &a[0][k], MAX_K, width);
        unpack_tile(source_lanes(warp, in, halves * tile + halves - 1), a_kind, &a[TILE_ROWS][k],
                    MAX_K, width);
        unpack_tile(source_lanes(warp, in, halves * tiles + tile), b_kind, &b_transposed[0][k],
                    MAX_K, width);
    }
    unsigned depth = tiles * tile_columns;
    for (unsigned k = 0; k < depth; k++)
        for (unsigned n = 0; n < N; n++)
            b[k][n] = b_transposed[n][k];

    typedef float Row __attribute__((vector_size(N * sizeof(float))));
    Row sums[M] = {0};
    for (unsigned k = 0; k < depth; k++) {
        Row row;
        memcpy(&row, b[k], sizeof row);
        for (unsigned m = 0; m < M; m++)
            sums[m] += a[m][k] * row;
    }
    memcpy(product, sums, sizeof sums);
    return (halves + 1) * tiles;
}

/* Where element `index` of a lane's part of C is, counting along the rows. */
INLINE unsigned accumulator_place(unsigned lane, unsigned index)
{
    return index / 2 * TILE_ROWS * N + 2 * lane + index % 2;
}

VECTORIZED static void multiply_accumulate(Warp *warp, const Instruction *in)
{
    for (unsigned i = 0; i < in->source_count; i++)
        if (~warp->known[in->sources[i]] &&
            !warp_require_known(warp, in, in->sources[i], "an operand of mma"))
            return;
    float product[M * N];
    float(*rows)[N] = (float(*)[N])product;
    unsigned first = in->from.bits == 8    ? multiply(warp, in, rows, 8)
                     : in->from.bits == 16 ? multiply(warp, in, rows, 16)
                                           : multiply(warp, in, rows, 32);
    Lanes sums[MAX_RESULTS];
    for (unsigned i = 0; i < in->result_count; i++) {
        const uint64_t *c = source_lanes(warp, in, first + i);
        if (in->type.kind == KIND_FLOAT) {
            FOR_LANES(lane)
                sums[i][lane] = f32_result(as_f32(c[lane]) + product[accumulator_place(lane, i)]);
        } else {
            int64_t high = in->saturate ? INT32_MAX : INT64_MAX, low = -high - 1;
            FOR_LANES(lane) {
                int64_t sum =
                    (int64_t)(int32_t)c[lane] + (int32_t)product[accumulator_place(lane, i)];
                sums[i][lane] = sum < low ? low : sum > high ? high : sum;
            }
        }
    }
    for (unsigned i = 0; i < in->result_count; i++)
        write_result(warp, in, i, sums[i]);
}

/* `from` is A's type, `mode` is B's kind, and `size` is the number of tiles along K. */
static void decode_mma(Decoder *d)
{
    Instruction *in = d->in;
    Type a = take_type(d), b = take_type(d), c = take_type(d);
    int halves = a.bits == 8 && take(d, "m8n8k16") ? 1 : 2;
    int shape = halves == 1 ? 2 : take_one_of(d, "m16n8k4 m16n8k8 m16n8k16 m16n8k32");
    int tiles = shape < 0 ? 0 : (4 << shape) * a.bits / 128;
    bool is_integer = a.bits == 8 && a.kind >= KIND_UNSIGNED && b.kind >= KIND_UNSIGNED;
    bool is_float = (type_is_float(a) && a.bits == 16) || a.kind == KIND_TF32;
    Kind sum = is_integer ? KIND_SIGNED : KIND_FLOAT;
    require(d, (is_integer || (is_float && a.kind == b.kind)) && a.bits == b.bits && !a.paired &&
                   type_is(c, sum, 32) && type_is(in->type, sum, 32) && (tiles == 1 || tiles == 2));
    require(d, memmem(d->opcode.text, d->opcode.length, ".row.col.", 9) && take(d, "row") &&
                   take(d, "col"));
    require_target(d, halves == 1 || (a.kind == KIND_FLOAT && tiles == 1) ? 75 : 80);
    in->saturate = is_integer && take(d, "satfinite");
    in->from = a;
    in->mode = b.kind;
    in->size = tiles;
    in->product = PRODUCT_MMA;
    in->execute = multiply_accumulate;
    read_result_vector(d, c, 2 * halves, false);
    read_source_vector(d, B32, halves * tiles, false);
    read_source_vector(d, B32, tiles, false);
    read_source_vector(d, c, 2 * halves, false);
}

bool decode_matrix(Decoder *d)
{
    if (!is_named(d, "mma") && !is_named(d, "ldmatrix"))
        return false;
    require(d, take(d, "sync") && take(d, "aligned"));
    require_target(d, 75);
    d->in->control = CONTROL_WHOLE_WARP;
    if (is_named(d, "mma"))
        decode_mma(d);
    else
        decode_ldmatrix(d);
    return true;
}
