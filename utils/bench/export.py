"""Exports networks of several families, with random weights, for compare.py.

It needs PyTorch, torchvision and transformers. Each network becomes a folder in the layout of the
ONNX model zoo: model.onnx, and a sample with ONNX Runtime's answers in test_data_set_0.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
import transformers
from onnx import numpy_helper
from torch import Tensor, nn
from torchvision import models

Network = tuple[nn.Module, Tensor]


class Part(nn.Module):
    """A module with another `forward`: one that gives plain tensors."""

    def __init__(self, whole: nn.Module, forward: Callable[[Any, Tensor], Any]) -> None:
        super().__init__()
        self.whole, self.function = whole, forward

    def forward(self, x: Tensor) -> Any:
        return self.function(self.whole, x)


class UNet(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        steps = list(zip(widths[1:], widths[:-1], strict=True))
        self.down = nn.ModuleList(map(self.block, [3, *widths], widths))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in reversed(steps))
        self.up = nn.ModuleList(self.block(2 * b, b) for _, b in reversed(steps))
        self.head = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        first = nn.Conv2d(inputs, outputs, 3, padding=1)
        return nn.Sequential(first, nn.ReLU(), nn.Conv2d(outputs, outputs, 3, padding=1), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([skips.pop(), widen(x)], 1))
        return self.head(x)


def image(side: int, batch: int = 1) -> Tensor:
    return torch.randn(batch, 3, side, side)


def ssdlite() -> Network:
    net = models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    return Part(net, lambda m, x: tuple(m.head([*m.backbone(x).values()]).values())), image(320)


def deeplab() -> Network:
    net = models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return Part(net, lambda m, x: m(x)["out"]), image(320)


def lstm() -> Network:
    net = nn.LSTM(128, 256, num_layers=2, bidirectional=True)
    return Part(net, lambda m, x: m(x)[0]), torch.randn(100, 1, 128)


def wav2vec2() -> Network:
    net = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(num_hidden_layers=4))
    return Part(net, lambda m, x: m(x).last_hidden_state), torch.randn(1, 32000)


def minilm(batch: int) -> Network:
    config = transformers.BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
    net = Part(transformers.BertModel(config), lambda m, x: m(x).last_hidden_state)
    return net, torch.randint(config.vocab_size, (batch, 128))


NETWORKS: dict[str, Callable[[], Network]] = {
    "ssdlite": ssdlite,
    "deeplab_v3": deeplab,
    "unet": lambda: (UNet([16, 32, 64, 128]), image(192)),
    "bilstm": lstm,
    "wav2vec2": wav2vec2,
    "convnext_tiny": lambda: (models.convnext_tiny(), image(224)),
    "regnet_y_800mf": lambda: (models.regnet_y_800mf(), image(224)),
    "resnext50": lambda: (models.resnext50_32x4d(), image(224)),
    "shufflenet_v2": lambda: (models.shufflenet_v2_x1_0(), image(224)),
    "mobilenet_v2_batch8": lambda: (models.mobilenet_v2(), image(224, 8)),
    "minilm_batch8": lambda: minilm(8),
}


def settle(net: nn.Module, x: Tensor) -> None:
    """Gives batch normalizations real statistics, or activations would fade to nothing."""
    net.eval()
    norms = [module for module in net.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        net(torch.cat([x, torch.randn(3, *x.shape[1:])]))
    net.eval()


def export(network: Network, folder: Path) -> None:
    net, x = network
    sample = folder / "test_data_set_0"
    sample.mkdir(parents=True, exist_ok=True)
    path = str(folder / "model.onnx")
    with torch.no_grad():
        settle(net, x)
        torch.onnx.export(net, (x,), path, input_names=["x"], opset_version=17, dynamo=False)
    outputs = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy()})
    files = {"input_0": x.numpy()} | {f"output_{k}": y for k, y in enumerate(outputs)}
    for name, array in files.items():
        (sample / f"{name}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=NETWORKS)
    options = parser.parse_args()
    for name in options.only:
        torch.manual_seed(0)
        export(NETWORKS[name](), options.folder / name)
        print(options.folder / name, flush=True)


if __name__ == "__main__":
    main()
