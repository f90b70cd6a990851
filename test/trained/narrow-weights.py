# RUN: %python %s %t
"""What -weights does to DistilGPT2's predictions, on 512 tokens that the float model has sampled."""

import sys

import numpy as np
from trained import Model

BATCH, LENGTH, LAYERS, HEADS, WIDTH = 8, 64, 6, 12, 64
# The most divergence, in nats a token, and the least share of tokens whose favourite stays.
BOUNDS = {"f16": (1e-4, 0.98), "bf16": (2e-3, 0.95), "int8": (0.02, 0.9), "int4": (0.05, 0.85)}


def inputs(ids, cache=None):
    """For all of `ids`, or for the last ones if the others are in the cache."""
    cache = cache or [np.zeros((BATCH, HEADS, 0, WIDTH), "f4")] * 2 * LAYERS
    positions = np.tile(np.arange(ids.shape[1]), (BATCH, 1))
    done = cache[0].shape[2]
    return ids[:, done:], np.ones_like(ids), positions[:, done:], *cache


def log_softmax(x):
    x = x - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


rng = np.random.default_rng(0)
model = Model("distilgpt2")
ids, cache = np.full((BATCH, 1), 464), None
while ids.shape[1] < LENGTH:
    logits, *cache = model.reference(*inputs(ids, cache))
    drawn = (logits / 0.8 + rng.gumbel(size=logits.shape)).argmax(-1)
    ids = np.concatenate([ids, drawn], 1)
wanted = log_softmax(model.reference(*inputs(ids))[0])

given = sys.argv[:]
for name, (most, least) in BOUNDS.items():
    sys.argv = [*given, f"-weights={name}"]
    model = Model("distilgpt2")
    got = log_softmax(model.run(*inputs(ids))[0])
    divergence = (np.exp(wanted) * (wanted - got)).sum(-1).mean()
    same = (got.argmax(-1) == wanted.argmax(-1)).mean()
    print(
        f"{name}: {model.engine.stat().st_size >> 20} MB, divergence {divergence:.2g}, same {same:.0%}"
    )
    assert divergence < most and same > least
