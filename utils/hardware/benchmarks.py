"""What is timed, at full size and at the small size of a rehearsal.

A benchmark is a PyTorch module. Its graph is exported at packing time without the weights, which
would not fit in the archive. They are written beside it on the spot, from the very module that
PyTorch runs, so the two machines need not agree on random numbers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import networks
import quantized
import torch
from kit import Aim
from torch import Tensor, nn

WEIGHTS_FILE = "weights.bin"

# A module, and its inputs.
Problem = tuple[nn.Module, list[Tensor]]


@dataclass(frozen=True)
class Benchmark:
    full: Callable[[], Problem]
    small: Callable[[], Problem]
    is_kernel: bool  # then the two sizes have one graph, but for its shapes
    precision: str
    aim: Aim | None

    @property
    def stored_as(self) -> torch.dtype:
        """The type of the model's weights, inputs and outputs.

        A kernel is given halves, or it would pay for conversions that its peers do not make.
        """
        return torch.float16 if self.is_kernel and self.precision == "f16" else torch.float32

    @property
    def tolerance(self) -> float:
        """As a share of the largest output."""
        return 4e-3 if self.is_kernel else 1e-2

    def problem(self, small: bool) -> Problem:
        torch.manual_seed(0)
        module, inputs = (self.small if small else self.full)()
        networks.seed_weights(module)
        return module.eval().to(self.stored_as), [cast(x, self.stored_as) for x in inputs]


def cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype) if tensor.is_floating_point() else tensor


def weight_layout(module: nn.Module) -> Iterator[tuple[str, Tensor, int]]:
    """Each weight, with its offset in the weights file."""
    offset = 0
    for name, tensor in networks.stored_tensors(module).items():
        yield name, tensor, offset
        offset += tensor.nbytes


def write_weights(module: nn.Module, folder: Path) -> None:
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for _, tensor, offset in weight_layout(module):
            file.seek(offset)
            file.write(tensor.contiguous().numpy().data)


class Apply(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


def bert(layers: int, width: int, heads: int, vocabulary: int, length: int) -> Problem:
    words, segments = torch.randint(vocabulary, (1, length)), torch.randint(2, (1, length))
    present = (torch.arange(length)[None] < length - length // 8).long()
    return networks.Bert(layers, width, heads, vocabulary), [words, segments, present]


def image(side: int) -> Tensor:
    """It has large patches, since pooling gives much the same answer for all white noise."""
    patches = nn.functional.interpolate(torch.randn(1, 3, 3, 3), size=side)
    return patches + 0.3 * torch.randn(1, 3, side, side)


def resnet(depths: list[int], width: int, side: int) -> Problem:
    return networks.resnet(depths, width), [image(side)]


def mobilenet(stages: int, features: int, side: int) -> Problem:
    module = networks.mobilenet(networks.MOBILENET_V2_STAGES[:stages], features)
    return module, [image(side)]


def linear(size: int) -> Problem:
    """A product with a constant, which gopt may pack."""
    return nn.Linear(size, size, bias=False), [torch.randn(size, size)]


def byte_linear(size: int) -> Problem:
    return quantized.ByteLinear(size), [torch.randint(-128, 128, (size, size), dtype=torch.int8)]


def narrow_linear(rows: int, size: int) -> Problem:
    return quantized.NarrowLinear(size), [torch.randn(rows, size)]


def narrow(rows: int) -> Benchmark:
    """Its sizes are attributes in the graph, so that is traced at each."""
    sizes = partial(narrow_linear, rows, 8192), partial(narrow_linear, rows, 128)
    return Benchmark(*sizes, is_kernel=False, precision="tf32", aim=None)


def matmul(size: int) -> Problem:
    return Apply(torch.matmul), [torch.randn(size, size), torch.randn(size, size)]


def attention(*shape: int) -> Problem:
    inputs = [torch.randn(shape) for _ in "qkv"]
    return Apply(nn.functional.scaled_dot_product_attention), inputs


def convolution(batch: int, channels: int, side: int) -> Problem:
    """With the channels last, as they would be inside a network."""
    module = nn.Sequential(
        Apply(lambda x: x.permute(0, 3, 1, 2)),
        nn.Conv2d(channels, channels, 3, padding=1),
        Apply(lambda y: y.relu().permute(0, 2, 3, 1)),
    )
    return module, [torch.randn(batch, side, side, channels)]


def layer_norm(rows: int, width: int) -> Problem:
    return nn.LayerNorm(width), [torch.randn(rows, width)]


def network(
    full: Callable[[], Problem], small: Callable[[], Problem], aim: Aim | None = None
) -> Benchmark:
    return Benchmark(full, small, is_kernel=False, precision="f16", aim=aim)


def kernel(
    make: Callable[..., Problem],
    full: list[int],
    small: list[int],
    precision: str = "f16",
    aim: Aim | None = None,
) -> Benchmark:
    sizes = partial(make, *full), partial(make, *small)
    return Benchmark(*sizes, is_kernel=True, precision=precision, aim=aim)


OVER_COMPILE = Aim("compile", 1.3)
# For a product, what eager PyTorch puts in a graph is a call of cuBLAS.
NEAR_CUBLAS = Aim("graph", 0.8)

# Those with an aim come first, since the budget may not reach the last.
BENCHMARKS = {
    "bert-base-f16": network(
        partial(bert, 12, 768, 12, 30522, 128), partial(bert, 2, 128, 2, 100, 16), OVER_COMPILE
    ),
    "resnet50-f16": network(
        partial(resnet, [3, 4, 6, 3], 64, 224), partial(resnet, [2, 1], 16, 32), OVER_COMPILE
    ),
    "linear-4096-f16": kernel(linear, [4096], [128], aim=NEAR_CUBLAS),
    "linear-8192-f16": kernel(linear, [8192], [256], aim=NEAR_CUBLAS),
    "linear-4096-tf32": kernel(linear, [4096], [128], "tf32", NEAR_CUBLAS),
    "matmul-4096-f16": kernel(matmul, [4096], [128], aim=NEAR_CUBLAS),
    "attention-f16": kernel(attention, [8, 12, 1024, 64], [1, 2, 80, 64]),
    "convolution-f16": kernel(convolution, [64, 128, 56], [2, 32, 9]),
    "layer-norm-f16": kernel(layer_norm, [65536, 768], [20, 768]),
    "linear-4096-int8": kernel(byte_linear, [4096], [128], "f32"),
    "decode-1-int4-tf32": narrow(1),
    "decode-32-int4-tf32": narrow(32),
    "minilm-f16": network(partial(bert, 6, 384, 12, 30522, 128), partial(bert, 1, 64, 2, 100, 16)),
    "mobilenet-v2-f16": network(partial(mobilenet, 7, 1280, 224), partial(mobilenet, 2, 64, 32)),
}
