"""`dataclass`, for the classes that a new process loads.

The standard decorator compiles up to six methods for each class, which is most of the time to a first verdict. This one
has it read the fields, and compiles only `__init__`, when that is first used. The result is a real dataclass, which
`fields`, `replace` and a subclass with the standard decorator all accept. `InitVar` is not supported.
"""

import dataclasses
import inspect
import operator
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import MISSING, Field
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def dataclass(
    *, frozen: bool = False, kw_only: bool = False, slots: bool = False, eq: bool = True, init: bool = True
) -> Callable[[type[T]], type[T]]:
    def decorate(cls: Any) -> Any:
        _declare_fields(cls, kw_only)
        for option, value in {"frozen": frozen, "eq": eq, "init": init, "repr": True}.items():
            setattr(cls.__dataclass_params__, option, value)
        fields = dataclasses.fields(cls)
        if slots:
            cls = _with_slots(cls, [field.name for field in fields])
        members: dict[str, Any] = {
            "__match_args__": tuple([field.name for field in fields if field.init and not field.kw_only]),
            "__replace__": dataclasses.replace,
            "__repr__": _repr([field.name for field in fields if field.repr]),
        }
        if init:
            members["__init__"] = _InitOnFirstUse(cls)
        if eq:
            members |= _equality(fields, frozen)
        if frozen:
            members |= _immutability(cls, [field.name for field in fields], slots)
        for name, member in members.items():
            if vars(cls).get(name) is None:  # Python makes `__hash__` None when a class defines only `__eq__`.
                setattr(cls, name, member)
        return cls

    return decorate


def _declare_fields(cls: Any, kw_only: bool) -> None:
    # The fields are read from a stand-in without bases, since the child of a frozen class would be compiled for.
    annotations = inspect.get_annotations(cls)
    body = {name: getattr(cls, name) for name in annotations if hasattr(cls, name)}
    body |= {"__annotations__": annotations, "__module__": cls.__module__, "__doc__": cls.__name__}
    stand_in: Any = type(cls.__name__, (), body)
    dataclasses.dataclass(stand_in, init=False, repr=False, eq=False, kw_only=kw_only)
    declared: dict[str, Field[Any]] = {}
    for owner in (*reversed(cls.__mro__[1:]), stand_in):
        declared |= getattr(owner, "__dataclass_fields__", {})
    cls.__dataclass_fields__ = declared
    cls.__dataclass_params__ = stand_in.__dataclass_params__
    for name, field in declared.items():
        if vars(cls).get(name) is field:
            delattr(cls, name)
            if field.default is not MISSING:
                setattr(cls, name, field.default)


def _with_slots(cls: type, names: list[str]) -> type:
    inherited = {name for base in cls.__mro__ for name in vars(base).get("__slots__", ())}
    dropped = {*names, "__dict__", "__weakref__"}
    body = {name: value for name, value in vars(cls).items() if name not in dropped}
    body |= {"__slots__": tuple([name for name in names if name not in inherited]), "__qualname__": cls.__qualname__}
    metaclass: Any = type(cls)
    slotted: type = metaclass(cls.__name__, cls.__bases__, body)
    return slotted


def _repr(names: list[str]) -> Callable[[Any], str]:
    @reprlib.recursive_repr()
    def represent(self: Any) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__qualname__}({shown})"

    return represent


def _equality(fields: "tuple[Field[Any], ...]", frozen: bool) -> dict[str, Any]:
    values = _getter(field for field in fields if field.compare)
    hashed = _getter(field for field in fields if (field.compare if field.hash is None else field.hash))
    return {
        "__eq__": lambda a, b: values(a) == values(b) if a.__class__ is b.__class__ else NotImplemented,
        "__hash__": (lambda self: hash(hashed(self))) if frozen else None,
    }


def _getter(fields: "Iterable[Field[Any]]") -> Callable[[Any], Any]:
    # The class comes first, because a getter needs one name.
    return operator.attrgetter("__class__", *(field.name for field in fields))


def _immutability(cls: Any, names: list[str], slots: bool) -> dict[str, Any]:
    def assign(self: Any, name: str, value: Any) -> None:
        if type(self) is cls or name in names:
            raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")
        super(cls, self).__setattr__(name, value)

    def delete(self: Any, name: str) -> None:
        if type(self) is cls or name in names:
            raise dataclasses.FrozenInstanceError(f"cannot delete field {name!r}")
        super(cls, self).__delattr__(name)

    pickling = {"__getstate__": _state_of, "__setstate__": _restore} if slots else {}
    return {"__setattr__": assign, "__delattr__": delete, **pickling}


def _state_of(record: Any) -> list[Any]:
    return [getattr(record, field.name) for field in dataclasses.fields(record)]


def _restore(record: Any, state: list[Any]) -> None:
    for field, value in zip(dataclasses.fields(record), state, strict=False):
        object.__setattr__(record, field.name, value)


class _Factory:
    """The default of a parameter whose field has a `default_factory`."""

    def __repr__(self) -> str:
        return "<factory>"


class _InitOnFirstUse:
    def __init__(self, cls: Any) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        self._cls.__init__ = init = _compile_init(self._cls)
        return init.__get__(instance, owner)


def _compile_init(cls: Any) -> Any:
    fields = dataclasses.fields(cls)
    names: dict[str, Any] = {"__name__": cls.__module__, "_FACTORY": _Factory(), "_set": object.__setattr__}
    positional = ["self"]
    keywords: list[str] = []
    lines = []
    for field in fields:
        parameter = value = name = field.name
        if field.default_factory is not MISSING:
            names[f"_make_{name}"] = field.default_factory
            parameter = f"{name}=_FACTORY"
            value = f"_make_{name}() if {name} is _FACTORY else {name}" if field.init else f"_make_{name}()"
        elif field.default is not MISSING:
            names[f"_default_{name}"] = field.default
            parameter = f"{name}=_default_{name}"
            value = name if field.init else f"_default_{name}"
        elif not field.init:
            continue
        if field.init:
            (keywords if field.kw_only else positional).append(parameter)
        lines.append(_assignment(cls, name, value, names))
    if hasattr(cls, "__post_init__"):
        lines.append("self.__post_init__()")
    parameters = ", ".join([*positional, "*", *keywords] if keywords else positional)
    exec(f"def __init__({parameters}): {'; '.join(lines) or 'pass'}", names)
    init = names["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {**{field.name: field.type for field in fields if field.init}, "return": None}
    return init


def _assignment(cls: Any, name: str, value: str, names: dict[str, Any]) -> str:
    if not cls.__dataclass_params__.frozen:
        return f"self.{name} = {value}"
    if "__slots__" not in vars(cls):
        return f"_set(self, {name!r}, {value})"
    names[f"_set_{name}"] = getattr(cls, name).__set__  # Twice as fast as going by the name.
    return f"_set_{name}(self, {value})"
