# RUN: %python %s %t
# RUN: %python %s %t -Ofast
"""One engine for any batch."""

from trained import Model, pictures

model = Model("vit")
for batch in (1, 3):
    got, wanted = model.check(pictures(batch, 224, 224))
    assert (got.argmax(-1) == wanted.argmax(-1)).all()
