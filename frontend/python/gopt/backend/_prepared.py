"""A model that is compiled anew for each form of its inputs that one engine cannot cover: the
lengths of sequences, absent optionals, undeclared ranks, and values that decide axes or ranks."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import BackendRep, namedtupledict

from gopt._errors import CompileError, InputError
from gopt._graphs import copy_model, fed_inputs
from gopt._program import converted, require_known
from gopt._session import InferenceSession
from gopt.backend import _containers

# For each input, its tensors, or None if it is absent.
_Form = tuple[_containers.Ranks | None, ...]
# The name, shape and elements of each input that is made a constant.
_Bound = tuple[tuple[str, tuple[int, ...], tuple[int, ...]], ...]

_MOST_SESSIONS = 16
# A list of axes, sizes or pads is no longer, since tensors have at most 10 axes.
_LONGEST_LIST = 20
# The refusals that no input could change.
_FINAL = re.compile("unsupported operators|other than tensors")


def _may_be_bound(port: onnx.ValueInfoProto) -> bool:
    tensor = port.type.tensor_type
    return (
        tensor.elem_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.BOOL)
        and len(tensor.shape.dim) <= 1
        and all(dim.dim_value <= _LONGEST_LIST for dim in tensor.shape.dim)
    )


def _dtype(port: onnx.ValueInfoProto) -> np.dtype[Any]:
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(_containers.item_type(port).elem_type))


def _bind(names: list[str], tensors: Mapping[str, Any]) -> _Bound:
    return tuple((n, tensors[n].shape, tuple(tensors[n].ravel().tolist())) for n in names)


class PreparedModel(BackendRep):
    def __init__(
        self, model: onnx.ModelProto, start: Callable[[onnx.ModelProto], InferenceSession]
    ) -> None:
        """Raises the compiler's refusal, unless other inputs might be taken."""
        self._model, self._start = copy_model(model), start
        graph = self._model.graph
        self._inputs = {port.name: port for port in fed_inputs(graph)}
        self._results = namedtupledict("Outputs", [port.name for port in graph.output])
        self._session = functools.lru_cache(_MOST_SESSIONS)(self._compile)
        self._needed: dict[_Form, list[str]] = {}  # the inputs that must be constants
        guess = tuple(_containers.guess_ranks(port) for port in self._inputs.values())
        try:
            self._session(guess, ())
        except CompileError as error:
            is_open = any(
                _may_be_bound(port) or not port.type.tensor_type.HasField("shape")
                for port in self._inputs.values()
            )
            if not is_open or _FINAL.search(str(error)):
                raise

    def _compile(self, form: _Form, bound: _Bound) -> InferenceSession:
        model = copy_model(self._model)
        graph = model.graph
        del graph.input[:]
        values = {name: np.reshape(elements, shape) for name, shape, elements in bound}
        for port, ranks in zip(self._inputs.values(), form, strict=True):
            if port.name in values:
                value = values[port.name].astype(_dtype(port))
                graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
                continue
            ports, nodes = _containers.open_input(port, None if ranks is None else dict(ranks))
            graph.input.extend(ports)
            for node in reversed(nodes):
                graph.node.insert(0, node)
        del graph.output[:]
        for port in self._model.graph.output:
            ports, nodes = _containers.pack_output(port)
            graph.output.extend(ports)
            graph.node.extend(nodes)
        return self._start(model)

    def _find_needed(self, form: _Form, tensors: Mapping[str, Any]) -> list[str]:
        """Binds nothing if it can, or else all short lists, and then frees each that it can."""

        def compiles(names: list[str]) -> bool:
            try:
                self._session(form, _bind(names, tensors))
            except CompileError:
                return False
            return True

        if compiles([]):
            return []
        needed = [
            name
            for name, port in self._inputs.items()
            if _may_be_bound(port) and tensors[name].size <= _LONGEST_LIST
        ]
        self._session(form, _bind(needed, tensors))
        for name in list(needed):
            others = [other for other in needed if other != name]
            if others and compiles(others):
                needed = others
        return needed

    def _by_name(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            require_known("input", inputs, self._inputs)
            for name, port in self._inputs.items():
                if name not in inputs and not port.type.HasField("optional_type"):
                    raise InputError(f"the input {name!r} is missing")
            return inputs
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        if len(values) != len(self._inputs):
            raise InputError(f"the model takes {list(self._inputs)}, not {len(values)} inputs")
        return dict(zip(self._inputs, values, strict=True))

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the graph's order, a dict, or one array. A sequence is a list, and an
        absent optional is None. The result can be indexed by number or by name."""
        if kwargs:
            raise TypeError(f"run takes no {', '.join(kwargs)}")
        given = self._by_name(inputs)
        tensors: dict[str, Any] = {}
        form: _Form = ()
        for name, port in self._inputs.items():
            items = _containers.items_of(port, given.get(name))
            own = {key: converted(name, item, _dtype(port)) for key, item in (items or {}).items()}
            tensors |= own
            form += (None if items is None else _containers.ranks_of(port, own),)
        if form not in self._needed:
            self._needed[form] = self._find_needed(form, tensors)
        needed = self._needed[form]
        session = self._session(form, _bind(needed, tensors))
        results = iter(session.run(None, {k: v for k, v in tensors.items() if k not in needed}))
        outputs = self._model.graph.output
        return self._results(*[_containers.unpack_output(port, results) for port in outputs])
