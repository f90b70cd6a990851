"""Products with integer weights, which tell the exporter the ONNX operator that they are."""

from typing import Any

import torch
from torch import Tensor, nn

BLOCK = 32


class MatMulInteger(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, codes: Tensor) -> Tensor:
        return torch._int_mm(x, codes)

    @staticmethod
    def symbolic(graph: Any, x: Any, codes: Any) -> Any:
        return graph.op("MatMulInteger", x, codes).setType(x.type().with_dtype(torch.int32))


class MatMulNBits(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, codes: Tensor, scales: Tensor) -> Tensor:
        centred = torch.stack([codes & 15, codes >> 4], -1).flatten(2).float() - 8
        return x @ (centred * scales[:, :, None]).flatten(1).T

    @staticmethod
    def symbolic(graph: Any, x: Any, codes: Any, scales: Any) -> Any:
        columns, blocks = scales.type().sizes()
        sizes = {"K_i": blocks * BLOCK, "N_i": columns, "bits_i": 4, "block_size_i": BLOCK}
        return graph.op("com.microsoft::MatMulNBits", x, codes, scales, **sizes).setType(x.type())


class ByteLinear(nn.Module):
    """Square, from int8 to floats."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("codes", torch.randint(-128, 128, (size, size), dtype=torch.int8))
        self.register_buffer("scales", torch.ones(size))

    def forward(self, x: Tensor) -> Tensor:
        return MatMulInteger.apply(x, self.codes).float() * self.scales


class NarrowLinear(nn.Module):
    """Square, with weights of 4 bits."""

    def __init__(self, size: int) -> None:
        super().__init__()
        shape = (size, size // BLOCK, BLOCK // 2)
        self.register_buffer("codes", torch.randint(256, shape, dtype=torch.uint8))
        self.register_buffer("scales", torch.ones(shape[:2]))

    def forward(self, x: Tensor) -> Tensor:
        return MatMulNBits.apply(x, self.codes, self.scales)
