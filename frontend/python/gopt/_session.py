"""ONNX Runtime's InferenceSession, over an engine that is given or comes from the cache."""

import copy
import pathlib
import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from gopt import _compiler, _flags, _interface, _providers, _recipe, _runtime
from gopt._errors import Error, Status, warn
from gopt._flags import Flags
from gopt._interface import ModelMetadata, NodeArg
from gopt._key import key_of
from gopt._options import (
    DATA_FOLDER_KEY,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    warn_of_unhonoured,
)
from gopt._program import Program, require_known
from gopt._providers import CPU, CUDA, Choice, ProviderOptions, Providers
from gopt._recipe import Recipe
from gopt._source import Model, Source, source_of


def anchored_source(model: Model, options: SessionOptions) -> Source:
    """A session may read its model again, from another working folder."""
    source = source_of(model, options._entries.get(DATA_FOLDER_KEY, ""))
    return replace(source, path=str(pathlib.Path(source.path).absolute()))


def prefill_cache(
    model: Model,
    sess_options: SessionOptions | None = None,
    *,
    target: str = "native",
    flags: Flags = (),
) -> pathlib.Path:
    """Caches the engine that a session with these arguments would want on a machine whose CPU or
    GPU is `target`, and returns its path. It compiles even under GOPT_NO_COMPILE."""
    options = sess_options or SessionOptions()
    words = [f"-target={target}", *_flags.normalize(flags)]
    return pathlib.Path(Recipe.of(anchored_source(model, options), options, words).prefill())


class InferenceSession:
    """Runs a model, which is compiled once and cached, or an engine. Threads may share it."""

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        flags: Flags = (),
        **others: object,
    ) -> None:
        """`flags` are the compiler's, such as `["-Ofast"]`. An engine takes only -plugin."""
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be a gopt.SessionOptions, not {sess_options!r}")
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        self._flags = _flags.normalize(flags)
        warn_of_unhonoured(self._options)
        for name in others:
            warn(f"InferenceSession's argument {name!r} has no effect in gopt")
        self._initializers: list[NodeArg] = []
        source = anchored_source(path_or_bytes, self._options)
        choice = _providers.choose(_providers.requests(providers, provider_options))
        if _recipe.is_engine(source):
            self._warn_of_compiler_options(choice)
            self._start(_recipe.open_engine(source, self._flags), choice, None, "")
            return
        self._compile(source, choice)
        self._initializers = [
            _interface.initializer_arg(given)
            for given in _recipe.declared_inputs(source)
            if given.has_initializer and given.name not in self._program.types
        ]
        if path := self._options.optimized_model_filepath:
            words = _recipe.graph_flags(source, self._options)
            _compiler.write_simplified(source, path, words)

    def _warn_of_compiler_options(self, choice: Choice) -> None:
        options = self._options
        asked = {
            "graph_optimization_level": options.graph_optimization_level
            != GraphOptimizationLevel.ORT_ENABLE_ALL,
            "optimized_model_filepath": options.optimized_model_filepath,
            "a free dimension override": options._named_sizes or options._denoted_sizes,
            "use_tf32": "use_tf32" in choice.options,
            **{flag: not _flags.values([flag], "plugin") for flag in self._flags},
        }
        for name in filter(asked.get, asked):
            warn(f"{name} has no effect on an engine, which is compiled already")

    def _compile(self, source: Source, choice: Choice) -> None:
        recipe = Recipe.of(source, self._options, choice.flags() + self._flags)
        engine, key = recipe.open()
        self._start(engine, choice, recipe, key)

    def _start(
        self, engine: _runtime.Engine, choice: Choice, recipe: Recipe | None, key: str
    ) -> None:
        self._program = Program(engine, self._options.intra_op_num_threads, choice)
        self._run = self._program.runner.run
        self._choice, self._recipe, self._key = choice, recipe, key
        self._variants: dict[tuple[str, ...], Program] = {}  # by the initializers that they take
        if choice.name not in (None, self.get_providers()[0]):
            warn(
                f"the provider {choice.name} is not used, since the engine is for {engine.target()}"
            )

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """Gives new arrays for the named outputs, or for all. Dense inputs are not copied."""
        if run_options is not None:
            return self._run_with(output_names, input_feed, run_options)
        results = self._run(output_names, input_feed)
        return self._run_slowly(output_names, input_feed) if results is None else results

    def _run_with(
        self, names: Iterable[str] | None, feed: Mapping[str, Any], options: RunOptions
    ) -> list[NDArray[Any]]:
        results = [] if options.terminate else InferenceSession.run(self, names, feed)
        if options.terminate:
            raise Error("the run was given up, because RunOptions.terminate is set")
        return results

    def _run_slowly(
        self, names: Iterable[str] | None, feed: Mapping[str, Any]
    ) -> list[NDArray[Any]]:
        if not isinstance(feed, Mapping):
            raise TypeError(f"input_feed must map names to arrays, not be a {type(feed).__name__}")
        program = self._program
        if extra := [name for name in feed if name not in program.types]:
            program.require_inputs(feed)
            require_known(
                "input", extra, [*program.types, *(each.name for each in self._initializers)]
            )
            program = self._variant(tuple(sorted(extra)))
        return program.run(names, feed)

    def _variant(self, initializers: tuple[str, ...]) -> Program:
        """Initializers are folded into an engine, so feeding some takes another."""
        if initializers not in self._variants:
            if len(self._program.required) < len(self._program.types):
                raise Error(
                    "a session with state feeds initializers only with -mutable-initializers"
                )
            names = [*self._program.types, *initializers]
            engine, _ = self._unchanged_recipe().with_inputs(names).open()
            self._variants[initializers] = Program(
                engine, self._options.intra_op_num_threads, self._choice
            )
        return self._variants[initializers]

    def _unchanged_recipe(self) -> Recipe:
        assert self._recipe
        with suppress(OSError, ValueError):
            if key_of(self._recipe.source, self._recipe.flags) == self._key:
                return self._recipe
        raise Error(
            f"the session must compile {self._recipe.source.path} again, but its files have "
            "changed or are gone"
        )

    @cached_property
    def _description(self) -> tuple[list[NodeArg], list[NodeArg], ModelMetadata]:
        return _interface.describe(self._program.engine)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._description[0])

    def get_outputs(self) -> list[NodeArg]:
        return list(self._description[1])

    def get_modelmeta(self) -> ModelMetadata:
        return copy.deepcopy(self._description[2])

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The first run that feeds a set of them compiles an engine for that."""
        return list(self._initializers)

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def get_providers(self) -> list[str]:
        return [CUDA, CPU] if _providers.is_gpu(self._program.engine.target()) else [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        cuda = {"device_id": "0", **self._choice.options}
        return {name: cuda if name == CUDA else {} for name in self.get_providers()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Starts afresh, with another engine if the target changes."""
        choice = _providers.choose(_providers.requests(providers, provider_options))
        if self._recipe and choice.flags() != self._choice.flags():
            self._compile(self._unchanged_recipe().source, choice)
        else:
            self._start(self._program.engine, choice, self._recipe, self._key)

    def disable_fallback(self) -> None:
        """A run that fails is never tried again on another provider."""

    def enable_fallback(self) -> None:
        warn("gopt does not try a run that fails again on another provider")

    def end_profiling(self) -> str:
        """There is no profile, and so no file's name."""
        return ""

    def reset_state(self) -> None:
        """Takes an engine that was compiled with -state back to its first state."""
        self._program.runner.truncate_state(0)

    def truncate_state(self, length: int) -> None:
        """Keeps the first entries of states that are appended to."""
        self._program.runner.truncate_state(length)

    def __getstate__(self) -> dict[str, Any]:
        """The engine goes along, so that the other side needs no cache, model or compiler."""
        if self._program.runner.has_advanced():
            raise pickle.PicklingError("the session's state would be lost; call reset_state first")
        state = {
            name: value for name, value in vars(self).items() if name not in ("_run", "_variants")
        }
        return {**state, "_program": self._program.engine.contents()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        choice = self._choice
        choice = replace(
            choice, options={k: v for k, v in choice.options.items() if k != "user_compute_stream"}
        )
        try:
            engine = _recipe.open_engine(Source("", state["_program"]), self._flags)
            self._start(engine, choice, self._recipe, self._key)
        except Error as error:
            if error._status != Status.UNSUPPORTED or not self._recipe:
                raise
            choice = _providers.choose([(choice.name or CPU, choice.options)])
            self._compile(self._unchanged_recipe().source, choice)
