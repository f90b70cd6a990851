# REQUIRES: qemu-aarch64
# UNSUPPORTED: sanitize
# RUN: %python %s aarch64 %{qemu-aarch64} -cpu cortex-a72 %{aarch64-run}
# RUN: %python %s aarch64+dotprod %{qemu-aarch64} -cpu max %{aarch64-run}
"""Products of bytes are exact with each of ARM's instructions for them."""

import sys

import byte_products
import quantized_graphs
from numerics import check

target, *runner = sys.argv[1:]
for case in byte_products.CASES + quantized_graphs.CASES[:5]:
    print(case.graph, flush=True)
    check(case, [[f"-target={target}"]], runner)
