"""The operator schemas that the runtime lists, and the meaning they give to a call's arguments."""

import functools
import inspect
import operator
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from tenon import _native
from tenon._device import read_list, runtime
from tenon._dtypes import STORAGE, DType, to_dtype, to_scalar
from tenon._errors import InvalidArgumentError


class Typed(Protocol):
    @property
    def dtype(self) -> DType: ...


def _flag(value: Any) -> int:
    if value not in (False, True):
        raise TypeError(f"{value!r} is neither True nor False")
    return int(value)


def _real(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError(f"{value!r} is not a number")
    return float(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def _integers(values: Iterable[Any], convert: Callable[[Any], int]) -> tuple[int, ...]:
    return tuple(map(convert, values))


def _convert(kind: str, value: Any, to_dim: Callable[[Any], int]) -> object:
    match kind:
        case "integer" | "axis":
            return operator.index(value)
        case "integers" | "axes":
            return _integers(value, operator.index)
        case "dim":
            return to_dim(value)
        case "dims":
            return _integers(value, to_dim)
        case "flag":
            return _flag(value)
        case "real":
            return _real(value)
        case "dtype":
            return _native.dtype_code(to_dtype(value))
        case _:
            return _text(value)


class Schema:
    def __init__(self, text: str) -> None:
        table = tomllib.loads(text)
        self.name: str = table["name"]
        self.version: int = table.get("version", 1)
        self.description = "\n\n".join(table[key] for key in ("summary", "notes") if key in table)
        self.types: dict[str, Any] = table.get("types", {})
        self.inputs: list[dict[str, Any]] = table.get("inputs", [])
        self.output_count = len(table["outputs"])
        self.attributes = {entry["name"]: entry for entry in table.get("attributes", [])}
        self.fewest_inputs = sum(not entry.get("optional") for entry in self.inputs)

    def parameters(self) -> list[inspect.Parameter]:
        """Inputs by position or name, then attributes by name."""
        parameter = inspect.Parameter
        inputs = [
            parameter(entry["name"], parameter.VAR_POSITIONAL)
            if entry.get("variadic")
            else parameter(
                entry["name"],
                parameter.POSITIONAL_OR_KEYWORD,
                default=None if entry.get("optional") else parameter.empty,
            )
            for entry in self.inputs
        ]
        attributes = [
            parameter(
                name,
                parameter.KEYWORD_ONLY,
                default=entry.get("default", None if "fill" in entry else parameter.empty),
            )
            for name, entry in self.attributes.items()
        ]
        return inputs + attributes

    def convert_attributes(
        self, given: Mapping[str, Any], to_dim: Callable[[Any], int] = operator.index
    ) -> tuple[tuple[str, object], ...]:
        """As the C ABI takes them, in a fixed order. None stands for the default."""
        converted = []
        for name in sorted(given):
            if name not in self.attributes:
                raise TypeError(f"{self.name}: there is no attribute {name!r}")
            kind = self.attributes[name]["type"]
            try:
                if given[name] is not None:
                    converted.append((name, _convert(kind, given[name], to_dim)))
            except TypeError as error:
                raise TypeError(f"{self.name}: {name} takes the type {kind!r}: {error}") from None
        return tuple(converted)

    def convert_number(
        self, index: int, operands: Sequence[Any], tensor_class: type[Typed]
    ) -> tuple[DType, NDArray[Any]]:
        """Gives the number that is operand `index` the dtype that the tensors beside it imply."""
        entry = self._input(index)
        what = f"{self.name}: {entry['name']}"
        known = {
            self._input(position)["type"]: operand.dtype
            for position, operand in enumerate(operands)
            if isinstance(operand, tensor_class)
        }
        variable = self.types.get(entry["type"])
        if entry["type"] in STORAGE:
            dtype = to_dtype(entry["type"])
        elif entry["type"] in known:
            dtype = known[entry["type"]]
        elif variable == ["index"]:
            dtype = "i64"
        else:
            to_scalar(operands[index], "f64", what)  # Something else is refused for what it is.
            raise InvalidArgumentError(f"{what} is a number, and no tensor gives it a dtype")
        return dtype, to_scalar(operands[index], dtype, what)

    def _input(self, index: int) -> dict[str, Any]:
        return self.inputs[min(index, len(self.inputs) - 1)]


@functools.cache
def texts() -> dict[str, str]:
    return dict(read_list(runtime(), "schema", "name", "text"))
