"""Named tuples in GPU kernels. numba knows them; CuPy's JIT knows only plain tuples, so this gives those names.

This is the only module that uses CuPy's private names, which is why its release has an upper bound.
"""

from types import MethodType
from typing import Any

from cupyx.jit._cuda_types import Tuple, TypeBase
from cupyx.jit._internal_types import Data


def let_tuples_be_arguments() -> None:
    """CuPy looks functions up by their arguments' types, and its type for tuples has equality but no hash."""
    if Tuple.__hash__ is None:
        Tuple.__hash__ = lambda self: hash(str(self))


class _Record(Tuple):
    """A C++ tuple whose elements are read as attributes."""

    def __init__(self, types: list[Any], fields: tuple[str, ...]) -> None:
        super().__init__(types)
        self._fields = fields
        for place, name in enumerate(fields):
            setattr(self, name, MethodType(_Record._element, (place, types[place])))

    @staticmethod
    def _element(field: tuple[int, Any], record: Any) -> Any:
        return Data(f"STD::get<{field[0]}>({record.code})", field[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Record) and (self.types, self._fields) == (other.types, other._fields)

    def __hash__(self) -> int:
        return hash(str(self))


class Constructor(TypeBase):
    """What a named tuple's class means in a kernel."""

    def __init__(self, record: Any) -> None:
        self._fields = record._fields

    def _instantiate(self, env: Any, *values: Any) -> Any:
        elements = [Data.init(value, env) for value in values]
        kind = _Record([element.ctype for element in elements], self._fields)
        return Data(f"{kind}({', '.join(element.code for element in elements)})", kind)
