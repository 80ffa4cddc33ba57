"""The steps that lazy arrays stand for, and the plan that they make.

Each function of the package adds a step, whose fields are a dictionary in the shape of the
protocol's message. The daemon fuses them; a plan is only the steps that its outputs need, in order.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

from warpmill._dtypes import DType, NDArray

if TYPE_CHECKING:
    from warpmill._connection import Connection
    from warpmill._workspace import Handle

Message: TypeAlias = dict[str, Any]
Shape: TypeAlias = tuple[int | None, ...]  # Only the first length can be unknown.

_serials = itertools.count()


class Resident(NamedTuple):
    connection: "Connection"
    handle: "Handle"
    length: int


class Node:
    """A step. Its serial number is higher than those of the steps that it reads.

    An input also has a `source`, since the fields for its place are chosen when a job runs.
    """

    __slots__ = ("fields", "kind", "operands", "serial", "source")

    def __init__(
        self,
        kind: str,
        fields: Message,
        operands: Sequence["Value"] = (),
        source: NDArray | Resident | None = None,
    ) -> None:
        self.serial = next(_serials)
        self.kind = kind
        self.fields = fields
        self.operands = operands
        self.source = source


class Value:
    """One result of a step. The daemon sees it as flat, and as a scalar if its shape is ()."""

    __slots__ = ("_dtype", "_index", "_name", "_node", "_shape")

    def __init__(self, node: Node, index: int, dtype: DType, shape: Shape) -> None:
        self._node = node
        self._index = index
        self._dtype = dtype
        self._shape = shape
        self._name = f"{node.serial}.{index}"  # Until a plan is written.

    def __reduce__(self) -> NoReturn:
        raise TypeError("a lazy array cannot be pickled or copied; call .numpy() for its elements")


def count_of(shape: Shape) -> int | None:
    return None if None in shape else math.prod(shape)  # type: ignore[arg-type]


def survey(outputs: Sequence[Value]) -> list[tuple[Node, dict[int, Value]]]:
    """The steps that the outputs depend on, in order, each with the results that are used."""
    used: dict[Node, dict[int, Value]] = {}
    waiting = list(outputs)
    while waiting:
        value = waiting.pop()
        if value._node not in used:
            used[value._node] = {}
            waiting += value._node.operands
        used[value._node][value._index] = value
    return sorted(used.items(), key=lambda entry: entry[0].serial)


def write_steps(
    steps: list[tuple[Node, dict[int, Value]]], place: Callable[[NDArray | Resident], Message]
) -> tuple[list[Message], dict[str, str]]:
    """The steps, and what each value is called in them.

    Names follow from positions, so a job that is repeated has the same plan, which the daemon then
    knows. Unused results get none, so that the daemon does not compute them.
    """
    names: dict[str, str] = {}

    def rename(field: Any) -> Any:
        if type(field) is dict:
            return {key: rename(part) for key, part in field.items()}
        if type(field) is list:
            return [rename(part) for part in field]
        return names.get(field, field) if type(field) is str else field

    messages = []
    for node, used in steps:
        fields = rename(node.fields) if node.source is None else node.fields | place(node.source)
        results = [""] * (max(used) + 1)
        for index, value in used.items():
            results[index] = names[value._name] = str(len(names))
        messages.append({"results": results, node.kind: fields})
    return messages, names
