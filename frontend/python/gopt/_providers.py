"""From ONNX Runtime's execution providers to a target and a device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gopt import _runtime
from gopt._errors import Error, warn

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
HONOURED = {CPU: (), CUDA: ("device_id", "user_compute_stream", "use_tf32")}

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]]


@dataclass
class Choice:
    name: str | None = None  # of the provider that was asked for and is available
    target: str = _runtime.NATIVE_TARGET
    options: dict[str, str] = field(default_factory=dict)

    def number(self, option: str) -> int:
        text = self.options.get(option, "0")
        if not text.isdecimal():
            raise ValueError(f"the provider's option {option} is {text!r}, but must be 0 or more")
        return int(text)

    def flags(self) -> list[str]:
        is_exact = self.options.get("use_tf32", "1").lower() in ("0", "false")
        return [f"-target={self.target}", *(["-precision=f32"] if is_exact else [])]


def is_gpu(target: str) -> bool:
    return target.startswith("sm_")


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """Starts NVIDIA's driver, if there is one."""
    try:
        _runtime.gpu_target(0)
    except Error:
        return [CPU]
    return [CUDA, CPU]


def get_device() -> str:
    return "GPU" if CUDA in get_available_providers() else "CPU"


def requests(
    providers: Providers | None, options: ProviderOptions | None
) -> list[tuple[str, dict[str, str]]]:
    """Each provider once, with its options as text."""
    providers = [providers] if isinstance(providers, str) else providers or []
    if options and len(options) != len(providers):
        raise ValueError("providers and provider_options must have the same length")
    found: dict[str, dict[str, str]] = {}
    for position, provider in enumerate(providers):
        match provider:
            case str(name) if not options:
                own: Mapping[str, Any] = {}
            case str(name) if options and isinstance(options[position], Mapping):
                own = options[position]
            case (str(name), Mapping() as own) if not options:
                pass
            case _:
                raise ValueError(
                    f"the provider {provider!r} must be a name, with a dict in any "
                    "provider_options, or else a pair of a name and a dict"
                )
        found.setdefault(name, {key: str(value) for key, value in own.items()})
    return list(found.items())


def choose(wanted: list[tuple[str, dict[str, str]]]) -> Choice:
    """The first that is available runs the whole model."""
    choices = []
    for name, options in wanted:
        choice = Choice(
            name, options={k: v for k, v in options.items() if k in HONOURED.get(name, ())}
        )
        try:
            if name not in HONOURED:
                raise Error(f"gopt has only {CPU} and {CUDA}")
            if name == CUDA:
                choice.target = _runtime.gpu_target(choice.number("device_id"))
        except Error as error:
            warn(f"the provider {name} is not available: {error}")
            continue
        choices.append(choice)
        if len(choices) == 1 and (unused := [key for key in options if key not in choice.options]):
            warn(f"these options of {name} have no effect in gopt: {', '.join(unused)}")
    return choices[0] if choices else Choice()
