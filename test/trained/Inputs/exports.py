"""Fetches trained models from Hugging Face, and exports them to ONNX with dynamic axes.

An export is kept under ~/.cache/gopt/trained. `exports.py NAME...` makes them ahead of the tests.
"""

import os
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gopt", "trained")
REPOSITORIES = {
    "resnet50": "timm/resnet50.a1_in1k",
    "vit": "google/vit-base-patch16-224",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "whisper_encoder": "openai/whisper-tiny",
    "whisper_decoder": "openai/whisper-tiny",
}


def export(path, model, call, inputs, outputs):
    """`inputs` maps each name to an example and its dynamic axes. `call` takes them in order."""
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *tensors):
            return call(*tensors)

    examples, axes = zip(*inputs.values(), strict=True)
    with torch.no_grad():
        torch.onnx.export(
            Wrapper().eval(),
            examples,
            path,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(axes,),
            opset_version=18,
            external_data=False,
            verbose=False,
        )


def resnet50(repository, path):
    import timm
    import torch

    # This one goes through the older exporter, which many published files come from.
    torch.onnx.export(
        timm.create_model(f"hf_hub:{repository}", pretrained=True).eval(),
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def vit(repository, path):
    import torch
    import transformers

    model = transformers.ViTForImageClassification.from_pretrained(repository)
    inputs = {"image": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
    export(path, model, lambda image: model(image).logits, inputs, ["logits"])


def minilm(repository, path):
    import torch
    import transformers

    model = transformers.BertModel.from_pretrained(repository)
    inputs = {
        name: (torch.ones(2, 5, dtype=torch.long), {0: "batch", 1: "sequence"})
        for name in ("input_ids", "attention_mask")
    }
    export(path, model, lambda ids, mask: model(ids, mask)[0], inputs, ["embeddings"])


def distilgpt2(repository, path):
    import torch
    import transformers

    model = transformers.GPT2LMHeadModel.from_pretrained(repository)
    config = model.config

    def step(ids, mask, positions, *past):
        cache = transformers.DynamicCache()
        for layer in range(config.n_layer):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = model(ids, cache, attention_mask=mask, position_ids=positions, use_cache=True)
        return result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    slots = [f"{layer}.{kind}" for layer in range(config.n_layer) for kind in ("key", "value")]
    past_shape = (2, config.n_head, 5, config.n_embd // config.n_head)
    inputs = {
        "input_ids": (torch.ones(2, 3, dtype=torch.long), {0: "batch", 1: "sequence"}),
        "attention_mask": (torch.ones(2, 8, dtype=torch.long), {0: "batch", 1: "total"}),
        "position_ids": (torch.arange(5, 8).repeat(2, 1), {0: "batch", 1: "sequence"}),
        **{f"past.{slot}": (torch.zeros(past_shape), {0: "batch", 2: "past"}) for slot in slots},
    }
    export(path, model, step, inputs, ["logits", *(f"present.{slot}" for slot in slots)])


def whisper_encoder(repository, path):
    import torch
    import transformers

    model = transformers.WhisperModel.from_pretrained(repository).encoder
    inputs = {"features": (torch.zeros(2, 80, 3000), {0: "batch"})}
    export(path, model, lambda features: model(features)[0], inputs, ["encoded"])


def whisper_decoder(repository, path):
    import torch
    import transformers

    model = transformers.WhisperForConditionalGeneration.from_pretrained(repository)

    def decode(ids, encoded):
        hidden = model.model.decoder(ids, encoder_hidden_states=encoded, use_cache=False)[0]
        return model.proj_out(hidden)

    inputs = {
        "input_ids": (torch.ones(2, 4, dtype=torch.long), {0: "batch", 1: "sequence"}),
        "encoded": (torch.zeros(2, 1500, model.config.d_model), {0: "batch", 1: "frames"}),
    }
    export(path, model, decode, inputs, ["logits"])


def cached_path(name):
    return CACHE / name / "model.onnx"


def model_path(name):
    """The exported file, which is made if it is not there."""
    path = cached_path(name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"unfinished-{os.getpid()}.onnx")
        globals()[name](REPOSITORIES[name], unfinished)
        unfinished.rename(path)
    return path


if __name__ == "__main__":
    for wanted in sys.argv[1:] or REPOSITORIES:
        print(model_path(wanted), flush=True)
