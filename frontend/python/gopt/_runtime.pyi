from typing import Any, TypeAlias, final

from numpy import dtype
from numpy.typing import NDArray

MAGIC: bytes
VERSION: str
SOURCE_DIGEST: str
NATIVE_TARGET: str
BASELINE_TARGET: str

# Name, NumPy's name for the element type, sizes or their names, and whether it is a state.
_Tensor: TypeAlias = tuple[str, str, list[int | str], bool]

def type_name(number: int, /) -> str | None: ...
def gpu_target(device: int, /) -> str:
    """The latest target that this GPU can run."""

@final
class Engine:
    def __new__(cls, path: bytes, plugins: tuple[bytes, ...], /) -> Engine: ...
    def inputs(self) -> list[_Tensor]: ...
    def outputs(self) -> list[_Tensor]: ...
    def target(self) -> str: ...
    def metadata(self) -> bytes:
        """That section of the file, or nothing."""
    def contents(self) -> bytes:
        """The whole file, as it was opened."""

@final
class Runner:
    def __new__(
        cls,
        engine: Engine,
        threads: int,
        device: int,
        stream: int,
        input_names: tuple[str, ...],
        input_types: tuple[dtype[Any], ...],
        output_types: tuple[dtype[Any], ...],
        output_numbers: dict[str, int],
        /,
    ) -> Runner: ...
    def run(self, output_names: object, feed: object, /) -> list[NDArray[Any]] | None:
        """None, and no run, unless the names are None or a list of the engine's, and the feed is a
        dict of just its inputs, as dense and aligned arrays of their types. States may be left out.
        """
    def truncate_state(self, length: int, /) -> None:
        """0 resets any state."""
    def has_advanced(self) -> bool:
        """Whether a run has changed the state since it was last reset."""
