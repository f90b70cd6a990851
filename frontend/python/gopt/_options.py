"""ONNX Runtime's options, with its names and defaults."""

from dataclasses import dataclass, field
from enum import IntEnum

from gopt._errors import warn

LOG_WARNING = 2
DATA_FOLDER_KEY = "session.model_external_initializers_file_folder_path"

default_severity = LOG_WARNING


class GraphOptimizationLevel(IntEnum):
    """The first three are -O0, -O1 and -O2, and the others -O3."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    """A session reads them once, and warns of those that it cannot honour."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    optimized_model_filepath: str = ""
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _named_sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _denoted_sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """Compiles for just that value of an input's symbolic size."""
        self._named_sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """The same for the axes with a denotation such as DATA_BATCH, in any case."""
        self._denoted_sizes[denotation.upper()] = size

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        if key not in self._entries:
            raise RuntimeError(f"SessionOptions has no entry {key!r}")
        return self._entries[key]

    def register_custom_ops_library(self, path: str, /) -> None:
        warn(f"{path} is not loaded: gopt has its own custom operators; see its flag -plugin")


@dataclass(slots=True, kw_only=True)
class RunOptions:
    """With `terminate` set, a run raises. One that has begun finishes first."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        warn(f"the run's entry {key!r} has no effect in gopt")
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        if key not in self._entries:
            raise RuntimeError(f"RunOptions has no entry {key!r}")
        return self._entries[key]


def set_default_logger_severity(severity: int, /) -> None:
    """From 3 on, sessions keep the compiler's warnings to themselves."""
    global default_severity
    if severity not in range(5):
        raise ValueError(f"a severity is from 0 to 4, not {severity!r}")
    default_severity = severity


def set_default_logger_verbosity(verbosity: int, /) -> None:
    if verbosity:
        warn("gopt has no verbose log; the flags -Rpass and -report say what it did")


def shows_warnings(options: SessionOptions) -> bool:
    own = options.log_severity_level
    return (default_severity if own < 0 else own) <= LOG_WARNING


def warn_of_unhonoured(options: SessionOptions) -> None:
    """The options that are not named here or used elsewhere ask for nothing that gopt lacks."""
    one_at_a_time = "kernels run one at a time, each on intra_op_num_threads threads"
    planned = "memory is always planned, and kept from run to run"
    reasons = {
        "execution_mode": one_at_a_time,
        "execution_order": "the compiler chooses the order",
        "enable_cpu_mem_arena": planned,
        "enable_mem_reuse": planned,
        "enable_profiling": "`gopt-run ENGINE -trace=FILE.json` writes a profile",
        "use_per_session_threads": "each session has its own threads",
    }
    defaults = SessionOptions()
    for name, reason in reasons.items():
        if getattr(options, name) != getattr(defaults, name):
            warn(f"SessionOptions.{name} has no effect in gopt: {reason}")
    for key in options._entries:
        if key != DATA_FOLDER_KEY:
            warn(f"the session's entry {key!r} has no effect in gopt")
