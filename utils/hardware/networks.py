"""The networks that are timed, in plain torch.nn so that they need no other package."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.expand, self.reduce = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.attended, self.fed = nn.LayerNorm(width, 1e-12), nn.LayerNorm(width, 1e-12)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = (
            project(x).view(batch, length, self.heads, -1).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        heads = functional.scaled_dot_product_attention(q, k, v, mask)
        x = self.attended(x + self.mix(heads.transpose(1, 2).reshape(batch, length, width)))
        return self.fed(x + self.reduce(functional.gelu(self.expand(x))))


class Bert(nn.Module):
    """The encoder, as far as its last hidden state. MiniLM is a smaller one."""

    def __init__(self, layers: int, width: int, heads: int, vocabulary: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary, width)
        self.segments = nn.Embedding(2, width)
        self.positions = nn.Embedding(512, width)
        self.norm = nn.LayerNorm(width, 1e-12)
        self.layers = nn.ModuleList(EncoderLayer(width, heads) for _ in range(layers))

    def forward(self, words: Tensor, segments: Tensor, present: Tensor) -> Tensor:
        positions = self.positions.weight[: words.shape[1]]
        x = self.norm(self.words(words) + self.segments(segments) + positions)
        mask = (1 - present[:, None, None, :].to(x.dtype)) * -1e4
        for layer in self.layers:
            x = layer(x, mask)
        return x


class Sum(nn.Module):
    """A residual connection."""

    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)


def convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def classifier(channels: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def bottleneck(inputs: int, width: int, stride: int) -> nn.Module:
    outputs = 4 * width
    branch = nn.Sequential(
        convolution(inputs, width, 1),
        nn.ReLU(),
        convolution(width, width, 3, stride),
        nn.ReLU(),
        convolution(width, outputs, 1),
    )
    keeps_shape = inputs == outputs and stride == 1
    shortcut = nn.Identity() if keeps_shape else convolution(inputs, outputs, 1, stride)
    return nn.Sequential(Sum(branch, shortcut), nn.ReLU())


def resnet(depths: Sequence[int], width: int) -> nn.Module:
    layers = [convolution(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    channels = width
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            layers.append(bottleneck(channels, width << stage, stride))
            channels = 4 * width << stage
    return nn.Sequential(*layers, classifier(channels))


def inverted_residual(inputs: int, outputs: int, stride: int, expansion: int) -> nn.Module:
    wide = inputs * expansion
    branch = nn.Sequential(
        *([convolution(inputs, wide, 1), nn.ReLU6()] if expansion > 1 else []),
        convolution(wide, wide, 3, stride, groups=wide),
        nn.ReLU6(),
        convolution(wide, outputs, 1),
    )
    return Sum(branch, nn.Identity()) if inputs == outputs and stride == 1 else branch


# Each is the expansion, the channels, the number of blocks, and the first one's stride.
MOBILENET_V2_STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def mobilenet(stages: Sequence[tuple[int, int, int, int]], features: int) -> nn.Module:
    layers = [convolution(3, 32, 3, 2), nn.ReLU6()]
    channels = 32
    for expansion, outputs, depth, stride in stages:
        for block in range(depth):
            layers.append(inverted_residual(channels, outputs, 1 if block else stride, expansion))
            channels = outputs
    layers += [convolution(channels, features, 1), nn.ReLU6()]
    return nn.Sequential(*layers, classifier(features))


def stored_tensors(module: nn.Module) -> dict[str, Tensor]:
    """The weights that inference reads, which leaves out BatchNorm's counts of batches."""
    return {name: t for name, t in module.state_dict().items() if t.dtype != torch.int64}


def seed_weights(module: nn.Module) -> None:
    """Fills a module so that its activations stay near 1, and its output depends on its input."""
    generator = torch.Generator().manual_seed(0)
    for name, tensor in stored_tensors(module).items():
        if not tensor.is_floating_point():
            continue
        if tensor.ndim > 1:
            gain = 1.5 if tensor.ndim == 4 else 1  # most convolutions lose half to a rectifier
            tensor.normal_(0, (gain / tensor[0].numel()) ** 0.5, generator=generator)
        elif name.endswith(("weight", "running_var")):
            tensor.uniform_(0.8, 1.2, generator=generator)
        else:
            tensor.normal_(0, 0.02, generator=generator)
