# RUN: %python %s %t
# RUN: %python %s %t -Ofast
"""One engine for any batch of padded sentences."""

import numpy as np
from trained import Model

START, END, WORDS = 101, 102, (2000, 12000)

model = Model("minilm")
for lengths in [(2,), (33, 7, 20), (256, 128)]:
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    ids = np.random.default_rng(0).integers(*WORDS, mask.shape) * mask
    ids[:, 0], ids[range(len(lengths)), np.array(lengths) - 1] = START, END
    model.check(ids, mask.astype("i8"))
