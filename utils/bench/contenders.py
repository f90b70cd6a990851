"""The runtimes that are compared. Each prepares a model, and gives a function that runs it once."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

sys.path.append(str(Path(__file__).parents[1] / "hardware"))
from kit import Array
from session import Session

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("GOPT_BUILD", ROOT / "build"))


@dataclass
class Job:
    model: Path
    feeds: dict[str, Array]
    threads: int
    flags: list[str]  # for gopt
    work: Path


@dataclass
class Prepared:
    run: Callable[[], Any]
    outputs: Callable[[], list[Array]]


def with_fixed_sizes(job: Job) -> onnx.ModelProto:
    """For the compilers that want static shapes."""
    model = onnx.load(job.model)
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        for dim, size in zip(dims, np.shape(job.feeds.get(value.name, 0)), strict=False):
            dim.dim_value = size
    return model


def gopt(job: Job) -> Prepared:
    engine = job.work / "model.gopt"
    subprocess.run([BUILD / "bin/gopt", *job.flags, job.model, "-o", engine], check=True)
    session = Session(BUILD / "lib/libgopt-runtime.so", engine, job.threads)
    for number, array in enumerate(job.feeds.values()):
        session.set_input(number, array)
    return Prepared(session.run, session.outputs)


def onnxruntime(job: Job) -> Prepared:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = ort.InferenceSession(job.model, options, providers=["CPUExecutionProvider"])
    return Prepared(lambda: session.run(None, job.feeds), lambda: session.run(None, job.feeds))


def openvino(job: Job) -> Prepared:
    os.environ["CI"] = "true"  # under which it sends no telemetry
    import openvino as ov

    settings = {"INFERENCE_NUM_THREADS": job.threads, "INFERENCE_PRECISION_HINT": "f32"}
    settings |= {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    request = ov.Core().compile_model(job.model, "CPU", settings).create_infer_request()
    return Prepared(
        lambda: request.infer(job.feeds, share_inputs=True, share_outputs=True),
        lambda: list(request.infer(job.feeds).values()),
    )


def iree(job: Job) -> Prepared:
    from iree import compiler, runtime

    fixed, mlir = job.work / "fixed.onnx", job.work / "model.mlir"
    onnx.save(with_fixed_sizes(job), fixed)
    importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
    subprocess.run([*importer, str(fixed), "-o", str(mlir)], check=True)
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3", "--iree-opt-data-tiling"]
    flags.append("--iree-llvmcpu-stack-allocation-limit=262144")  # its attention needs over 32 KB
    code = compiler.compile_file(str(mlir), target_backends=["llvm-cpu"], extra_args=flags)
    runtime.flags.parse_flags(f"--task_topology_group_count={job.threads}")
    module = runtime.load_vm_flatbuffer(
        code, driver="local-task" if job.threads > 1 else "local-sync"
    )
    [name] = [n for n in module.vm_module.function_names if "$" not in n and n != "__init"]
    function = module[name]

    def outputs() -> list[Array]:
        found = function(*job.feeds.values())
        return [y.to_host() for y in (found if isinstance(found, tuple) else [found])]

    return Prepared(lambda: function(*job.feeds.values()), outputs)


def tvm(job: Job) -> Prepared:
    """As it comes, without tuning."""
    os.environ["TVM_NUM_THREADS"] = str(job.threads)
    import tvm as apache
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    module = relax.transform.DecomposeOpsForInference()(from_onnx(with_fixed_sizes(job)))
    target = apache.target.Target.from_device("cpu")
    machine = relax.VirtualMachine(apache.compile(module, target), apache.cpu())
    inputs = [apache.runtime.tensor(array) for array in job.feeds.values()]

    def outputs() -> list[Array]:
        found = machine["main"](*inputs)
        return [y.numpy() for y in ([found] if hasattr(found, "numpy") else found)]

    return Prepared(lambda: machine["main"](*inputs), outputs)


# By the name of the Python package that each needs.
PEERS = {"onnxruntime": onnxruntime, "openvino": openvino, "iree": iree, "tvm": tvm}
TITLES = {
    "gopt": "gopt",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "iree": "IREE",
    "tvm": "TVM",
}
DISTRIBUTIONS = {"iree": "iree-base-compiler", "tvm": "apache-tvm"}
