"""Configures lit. BUILD/bin/gopt-lit passes the parameters that describe a build."""

import os
import platform
import shlex
import shutil
import sys

import lit.formats

if "build" not in lit_config.params:
    lit_config.fatal("run the tests with build/bin/gopt-lit, or with utils/check")

build = lit_config.params["build"]
compiler = shlex.quote(lit_config.params["cc"])
sanitize = lit_config.params["sanitize"].upper() in ("1", "ON", "TRUE", "YES")
tests = os.path.dirname(os.path.abspath(__file__))

config.name = "gopt"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".gir", ".rules", ".test", ".py", ".c"]
config.excludes = ["Inputs", "lit.cfg.py"]
config.test_source_root = tests
config.test_exec_root = os.path.join(build, "test")

tools = [f"{build}/bin", f"{build}/test/bin", lit_config.params["llvm_tools"]]
config.environment["PATH"] = os.pathsep.join([*tools, config.environment["PATH"]])
config.environment["PYTHONPATH"] = os.pathsep.join([f"{tests}/Inputs", f"{build}/python"])
# Sessions leave the user's cache alone, and compile afresh in each run of the tests.
config.environment["GOPT_CACHE_DIR"] = os.path.join(build, "test", "engine-cache")
shutil.rmtree(config.environment["GOPT_CACHE_DIR"], ignore_errors=True)
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
# Starting a thread for each core takes longer than the tests' small products do.
config.environment["OPENBLAS_NUM_THREADS"] = "1"
# A sanitizer aborts, since its usual status of 1 would satisfy a test that expects a diagnostic.
config.environment["ASAN_OPTIONS"] = "abort_on_error=1:allocator_may_return_null=1"
config.environment["UBSAN_OPTIONS"] = "abort_on_error=1:print_stacktrace=1"

sanitizer_flags = " -fsanitize=address,undefined -fno-sanitize-recover=all" if sanitize else ""
config.substitutions += [
    ("%python", shlex.quote(sys.executable)),
    ("%cc", compiler + sanitizer_flags),
    ("%{plain-cc}", compiler),
    ("%{root}", shlex.quote(os.path.dirname(tests))),
    ("%{build}", shlex.quote(build)),
    ("%{emulator}", f"env LD_LIBRARY_PATH={shlex.quote(build)}/lib/ptx-emulator"),
]

config.available_features.add(platform.machine())
if sanitize:
    config.available_features.add("sanitize")
    config.environment["SANITIZED"] = "1"
elif os.path.isdir(f"{build}/python"):
    config.available_features.add("python-package")
if shutil.which("vim"):
    config.available_features.add("vim")

ptxas = shutil.which("ptxas")
cuda_include = (
    os.path.join(os.path.dirname(os.path.realpath(ptxas)), "..", "include") if ptxas else ""
)
if ptxas and os.path.exists(os.path.join(cuda_include, "cuda.h")):
    config.available_features.add("cuda-toolkit")
    config.substitutions.append(("%{cuda-include}", shlex.quote(cuda_include)))

# -Dpytorch=PYTHON names an interpreter that has PyTorch, and turns on the tests that need one.
if "pytorch" in lit_config.params:
    config.available_features.add("pytorch")
    config.substitutions.append(("%{pytorch}", shlex.quote(lit_config.params["pytorch"])))

# -Dray=PYTHON likewise names one that has Ray Data.
if "ray" in lit_config.params:
    config.available_features.add("ray")
    config.substitutions.append(("%{ray}", shlex.quote(lit_config.params["ray"])))

# -Dbackend-score has ONNX's runner take all its tests, and not a sample.
if "backend-score" in lit_config.params:
    config.available_features.add("backend-score")

# -Dtsan turns on the test that builds the runtime again, under ThreadSanitizer.
if "tsan" in lit_config.params:
    config.available_features.add("thread-sanitizer")

# -Dtiming turns on the checks that depend on measured times, and so need a quiet machine.
config.substitutions.append(("%{timing}", str(int("timing" in lit_config.params))))

# utils/check cross-builds the runtime there.
aarch64_run = os.path.join(build, "aarch64", "bin", "gopt-run")
if os.path.exists(aarch64_run) and shutil.which("qemu-aarch64"):
    config.available_features.add("qemu-aarch64")
    config.substitutions += [
        ("%{qemu-aarch64}", "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
        ("%{aarch64-run}", shlex.quote(aarch64_run)),
    ]
