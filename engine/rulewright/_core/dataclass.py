"""`dataclass`, for the classes that every process loads.

The standard decorator compiles each method of each class, which was the largest part of the time to a first verdict.
This one leaves the fields and `__init__` to it, and gives the same `==`, `hash` and `repr` without compiling them.
"""

import dataclasses
import operator
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(
    *, frozen: bool = False, kw_only: bool = False, slots: bool = False, eq: bool = True, init: bool = True
) -> Callable[[type[T]], type[T]]:
    def decorate(plain: type[T]) -> type[T]:
        own = set(vars(plain))
        if vars(plain).get("__hash__") is None:  # Python puts None there when a class defines only `__eq__`.
            own.discard("__hash__")
        standard = dataclasses.dataclass(frozen=frozen, kw_only=kw_only, slots=slots, init=init, eq=False, repr=False)
        cls: Any = standard(plain)
        fields = dataclasses.fields(cls)
        methods: dict[str, Any] = {"__repr__": _repr([field.name for field in fields if field.repr])}
        if eq:
            values = _getter(field for field in fields if field.compare)
            hashed = _getter(field for field in fields if (field.compare if field.hash is None else field.hash))
            methods["__eq__"] = lambda a, b: values(a) == values(b) if a.__class__ is b.__class__ else NotImplemented
            methods["__hash__"] = (lambda self: hash(hashed(self))) if frozen else None
        for name in methods.keys() - own:
            setattr(cls, name, methods[name])
        decorated: type[T] = cls
        return decorated

    return decorate


def _getter(fields: "Iterable[dataclasses.Field[Any]]") -> Callable[[Any], Any]:
    # The class comes first, because a getter needs one name.
    return operator.attrgetter("__class__", *(field.name for field in fields))


def _repr(names: list[str]) -> Callable[[Any], str]:
    @reprlib.recursive_repr()
    def represent(self: Any) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__qualname__}({shown})"

    return represent
