"""Batch inference on a running Ray cluster, from Parquet files to Parquet files.

The table has a column for each of the model's inputs, whose first axis is the batch. The result has
the other columns, and one for each output. The model is compiled once, here, and the actors get the
engine from Ray's object store.
"""

import argparse
from typing import Any

import gopt
import numpy as np
import ray

Batch = dict[str, Any]


class Predictor:
    """Ray makes one in each actor, and calls it with one batch after another."""

    def __init__(self, engine: "ray.ObjectRef[bytes]", cpus: int) -> None:
        options = gopt.SessionOptions()
        # Ray does not confine an actor to its CPUs, so by default each would use every core.
        options.intra_op_num_threads = cpus
        self.session = gopt.InferenceSession(ray.get(engine), options)

    def __call__(self, batch: Batch) -> Batch:
        # A column of lists arrives as an array of arrays.
        feed = {port.name: np.stack(batch.pop(port.name)) for port in self.session.get_inputs()}
        names = [port.name for port in self.session.get_outputs()]
        return batch | dict(zip(names, self.session.run(names, feed), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an ONNX model")
    parser.add_argument(
        "input", help="a Parquet file or a folder of them, which every node can read"
    )
    parser.add_argument("output", help="a folder, which every node can write")
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--cpus", type=int, default=1, help="for each actor")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--target", help="the nodes' CPUs, such as x86-64-v3,x86-64-v4")
    given = parser.parse_args()

    engine = gopt.compile(given.model, target=given.target)
    ray.init(address="auto")
    ray.data.read_parquet(given.input).map_batches(
        Predictor,
        fn_constructor_args=(ray.put(engine), given.cpus),
        compute=ray.data.ActorPoolStrategy(size=given.actors),
        num_cpus=given.cpus,
        batch_size=given.batch_size,
    ).write_parquet(given.output)


if __name__ == "__main__":
    main()
