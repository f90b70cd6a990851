"""An engine that is ready to run, and the calls that its quick path in C hands back."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gopt import _runtime
from gopt._errors import InputError
from gopt._interface import numpy_type
from gopt._providers import Choice


def require_known(role: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"the model has no {role} {name!r}; it has {', '.join(map(repr, known)) or 'none'}"
            )


def converted(name: str, value: object, wanted: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers take the input's type, unless they lose fractions. Arrays keep theirs."""
    try:
        array = np.asarray(value)
        if not hasattr(value, "__array__") and array.dtype.kind in "biuf":
            exact = np.array(value, wanted)
            if "float" in wanted.name or np.array_equal(exact, array):
                array = exact
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"input {name!r} is not a tensor of {wanted}: {error}") from None
    if array.dtype != wanted and array.dtype.newbyteorder() != wanted:
        raise InputError(
            f"input {name!r} has type {array.dtype.name}, but the engine wants {wanted.name}; "
            f"convert it with .astype({wanted.name!r})"
        )
    return np.require(array, wanted, ["C", "A", "E"])


class Program:
    def __init__(self, engine: _runtime.Engine, threads: int, choice: Choice) -> None:
        inputs, outputs = engine.inputs(), engine.outputs()
        self.engine = engine
        self.types = {name: numpy_type(element) for name, element, _, _ in inputs}
        self.required = [name for name, _, _, is_state in inputs if not is_state]
        self.outputs = {output[0]: number for number, output in enumerate(outputs)}
        self.runner = _runtime.Runner(
            engine,
            threads,
            choice.number("device_id"),
            choice.number("user_compute_stream"),
            tuple(name for name, _, _, _ in inputs),
            tuple(numpy_type(element) for _, element, _, _ in inputs),
            tuple(numpy_type(element) for _, element, _, _ in outputs),
            self.outputs,
        )

    def require_inputs(self, feed: Mapping[str, object]) -> None:
        if missing := [name for name in self.required if name not in feed]:
            raise InputError(
                f"the inputs {missing} are missing from the feed, which has {list(feed)}"
            )

    def run(
        self, output_names: Iterable[str] | None, feed: Mapping[str, object]
    ) -> list[NDArray[Any]]:
        """Passes over what the feed has besides the inputs."""
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be None or a list, such as [{output_names!r}]")
        names = [] if output_names is None else list(output_names)
        require_known("output", names, self.outputs)
        self.require_inputs(feed)
        arrays = {
            name: converted(name, feed[name], own)
            for name, own in self.types.items()
            if name in feed
        }
        results = self.runner.run(names or None, arrays)
        if results is None:
            raise InputError("the engine's inputs cannot be told apart by their names")
        return results
