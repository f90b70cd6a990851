"""For each default pass of onnxsim, a model that it changes, and the operators that it leaves."""

from harness import parse


def operators(model):
    return " ".join(node.op_type for node in model.graph.node)


def names(entries):
    return [entry.name for entry in entries]


X = "g (float[2, 3] x) => (float[2, 3] y)"
IMAGE = "g (float[1, 1, 3, 3] x) => (float[1, 1, H, W] y)"
W = "float[1, 1, 1, 1] w = {2}"
PAD = "int64[8] p = {0, 0, 1, 1, 0, 0, 1, 1}"
M = "float[3, 3] {} = {{1, 2, 3, 4, 5, 6, 7, 8, {}}}"
MANY = "float[2, 3] {} = {{1, 2, 3, 4, 5, 6}}"


def nop(node, constants=""):
    return f"{X} <{constants}> {{ a = {node} y = Tanh(a) }}", "Tanh"


TEXTS = {
    "nop": (f"{X} {{ a = Identity(x) y = Tanh(a) }}", "Identity Tanh"),
    "eliminate_nop_cast": nop("Cast<to = 1>(x)"),
    "eliminate_nop_dropout": nop("Dropout(x)"),
    "eliminate_nop_flatten": nop("Flatten(x)"),
    "eliminate_nop_pad": nop("Pad(x, p)", "int64[4] p = {0, 0, 0, 0}"),
    "eliminate_nop_concat": nop("Concat<axis = 0>(x)"),
    "eliminate_nop_split": nop("Split<axis = 0>(x)"),
    "eliminate_nop_expand": nop("Expand(x, s)", "int64[2] s = {2, 3}"),
    "eliminate_nop_transpose": nop("Transpose<perm = [0, 1]>(x)"),
    "eliminate_nop_reshape": nop("Reshape(x, s)", "int64[2] s = {2, 3}"),
    "eliminate_nop_with_unit": nop("Mul(x, one)", "float one = {1}"),
    "eliminate_identity": nop("Identity(x)"),
    "extract_constant_to_initializer": (
        f"{X} {{ c = Constant<value = float {{2}}>() y = Add(x, c) }}",
        "Add",
    ),
    "eliminate_consecutive_idempotent_ops": (f"{X} {{ a = Relu(x) y = Relu(a) }}", "Relu"),
    "eliminate_if_with_const_cond": (
        f"""{X} <bool c = {{1}}> {{ y = If(c) <
            then_branch = t () => (float[2, 3] a) {{ a = Tanh(x) }},
            else_branch = e () => (float[2, 3] b) {{ b = Relu(x) }}> }}""",
        "Tanh",
    ),
    "eliminate_nop_monotone_argmax": (
        "g (float[2, 3] x) => (int64[2, 1] y) { a = Softmax<axis = 1>(x) y = ArgMax<axis = 1>(a) }",
        "ArgMax",
    ),
    "eliminate_shape_gather": (
        """g (float[N, 3] x, int64 n) => (int64 y) <int64 k = {1}>
        { s = Shape(x) a = Gather(s, k) y = Add(n, a) }""",
        "Add",
    ),
    "eliminate_slice_after_shape": (
        """g (float[N, 3] x, int64[1] n) => (int64[1] y) <int64[1] b = {1}, int64[1] e = {2}>
        { s = Shape(x) a = Slice(s, b, e) y = Add(n, a) }""",
        "Add",
    ),
    "eliminate_shape_op": (
        "g (float[2, 3] x, int64[2] n) => (int64[2] y) { s = Shape(x) y = Add(n, s) }",
        "Add",
    ),
    "fuse_concat_into_reshape": (
        """g (float[2, 6] x) => (float[3, 4] y) <int64[1] a = {3}, int64[1] b = {4}>
        { s = Concat<axis = 0>(a, b) y = Reshape(x, s) }""",
        "Reshape",
    ),
    "fuse_add_bias_into_conv": (
        f"{IMAGE} <{W}, float[1, 1, 1] b = {{3}}> {{ a = Conv(x, w) y = Add(a, b) }}",
        "Conv",
    ),
    "fuse_bn_into_conv": (
        f"""{IMAGE} <{W}, float[1] s = {{3}}, float[1] b = {{4}}, float[1] m = {{5}},
        float[1] v = {{6}}> {{ a = Conv(x, w) y = BatchNormalization(a, s, b, m, v) }}""",
        "Conv",
    ),
    "fuse_consecutive_concats": (
        """g (float[2] x, float[3] z) => (float[7] y)
        { a = Concat<axis = 0>(x, z) y = Concat<axis = 0>(a, x) }""",
        "Concat",
    ),
    "fuse_consecutive_log_softmax": (
        f"{X} {{ a = Softmax<axis = 1>(x) y = Log(a) }}",
        "LogSoftmax",
    ),
    "fuse_consecutive_reduce_unsqueeze": (
        """g (float[2, 3] x) => (float[2, 1] y) <int64[1] k = {1}>
        { a = ReduceMax<axes = [1], keepdims = 0>(x) y = Unsqueeze(a, k) }""",
        "ReduceMax",
    ),
    "fuse_consecutive_squeezes": (
        """g (float[1, 1, 3] x) => (float[3] y) <int64[1] k = {0}>
        { a = Squeeze(x, k) y = Squeeze(a, k) }""",
        "Reshape",
    ),
    "fuse_consecutive_unsqueezes": (
        """g (float[3] x) => (float[1, 1, 3] y) <int64[1] k = {0}>
        { a = Unsqueeze(x, k) y = Unsqueeze(a, k) }""",
        "Reshape",
    ),
    "fuse_consecutive_squeeze_unsqueeze": (
        f"{X} <int64[1] k = {{0}}> {{ a = Unsqueeze(x, k) b = Squeeze(a, k) y = Tanh(b) }}",
        "Tanh",
    ),
    "fuse_consecutive_transposes": (
        """g (float[2, 3, 5] x) => (float[3, 5, 2] y)
        { a = Transpose<perm = [1, 0, 2]>(x) y = Transpose<perm = [0, 2, 1]>(a) }""",
        "Transpose",
    ),
    "fuse_matmul_add_bias_into_gemm": (
        f"{X} <{M.format('w', 9)}, float[3] b = {{1, 2, 3}}> {{ a = MatMul(x, w) y = Add(a, b) }}",
        "Gemm",
    ),
    "fuse_pad_into_conv": (f"{IMAGE} <{W}, {PAD}> {{ a = Pad(x, p) y = Conv(a, w) }}", "Conv"),
    "fuse_pad_into_pool": (
        f"{IMAGE} <{PAD}> {{ a = Pad(x, p) y = AveragePool<kernel_shape = [2, 2]>(a) }}",
        "AveragePool",
    ),
    "fuse_transpose_into_gemm": (
        """g (float[3, 2] x, float[3, 5] w, float[5] b) => (float[2, 5] y)
        { a = Transpose<perm = [1, 0]>(x) y = Gemm(a, w, b) }""",
        "Gemm",
    ),
    "eliminate_common_subexpression": (
        f"{X} {{ a = Tanh(x) b = Tanh(x) y = Add(a, b) }}",
        "Tanh Add",
    ),
    "fuse_qkv": (
        f"""g (float[1, 2, 3] x) => (float[1, 2, 3] y)
        <{M.format("wq", 9)}, {M.format("wk", 10)}, {M.format("wv", 11)}> {{
            q = MatMul(x, wq) k = MatMul(x, wk) v = MatMul(x, wv)
            t = Transpose<perm = [0, 2, 1]>(k) s = MatMul(q, t) y = MatMul(s, v) }}""",
        "Concat MatMul Split Transpose MatMul MatMul",
    ),
    "eliminate_deadend": (f"{X} {{ a = Relu(x) y = Tanh(x) }}", "Tanh"),
    "fuse_consecutive_slices": (
        """g (float[3, 3] x) => (float[2, 2] y) <int64[1] i = {0}, int64[1] j = {1}, int64[1] e = {2}>
        { a = Slice(x, i, e, i, j) y = Slice(a, i, e, j, j) }""",
        "Slice",
    ),
    "eliminate_unused_initializer": (f"{X} <float c = {{2}}> {{ y = Tanh(x) }}", "Tanh"),
    "eliminate_duplicate_initializer": (
        f"{X} <{MANY.format('b')}, {MANY.format('c')}> {{ a = Add(x, b) y = Mul(a, c) }}",
        "Add Mul",
    ),
    "rewrite_where": (
        """g (bool[3] c, float[3] x, float[3] z) => (float[3] y)
        { a = Not(c) y = Where(a, x, z) }""",
        "Where",
    ),
}

CASES = {name: (parse(text, 8, 17), left) for name, (text, left) in TEXTS.items()}
