"""Functions that a model may call."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints, overload

import msgspec

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError, suggest
from rulewright.llm._docstrings import read_docstring

_NAME = re.compile(r"[\w-]{1,64}", re.A)


class ToolArgumentError(RulewrightError):
    """A model's arguments do not fit the tool. `message` is worded to be sent back to it."""


@dataclass(frozen=True, slots=True)
class _Dependency:
    provider: Callable[..., Any]
    takes_context: bool

    def __call__(self, context: Any) -> Any:
        return self.provider(context) if self.takes_context else self.provider()


def depends(provider: Callable[..., Any] | None = None) -> Any:
    """Mark a parameter that the program supplies, as its default or in `Annotated`. The model never sees it.

    Args:
        provider: A function that gives the value. It takes nothing, or the context that `Tool.run` was given. By
            default, the value is that context itself.

    Example:
        from rulewright.llm import depends, tool

        @tool
        def my_orders(customer: str = depends(lambda session: session["customer"])) -> str:
            return f"The orders of {customer}."

        assert my_orders.run({}, {"customer": "c-17"}) == "The orders of c-17."
    """
    if provider is None:
        return _Dependency(lambda context: context, True)
    if not callable(provider):
        raise RulewrightError("depends takes a function.", code="tool.invalid", hint="Write depends(lambda: value).")
    try:
        inspect.signature(provider).bind()
    except TypeError:
        return _Dependency(provider, True)
    except ValueError:  # A built-in with no signature, such as dict.
        pass
    return _Dependency(provider, False)


class Tool:
    """A function with the JSON Schema of its parameters. Calling it calls the function."""

    def __init__(self, function: Callable[..., Any], name: str | None = None, description: str | None = None) -> None:
        if not callable(function):
            raise _invalid(str(function), "A tool is a function.", "To name one, write @tool(name=...).")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name: str = name or str(getattr(function, "__name__", ""))
        if not _NAME.fullmatch(self.name):
            raise _invalid(self.name, "A name is 1 to 64 ASCII letters, digits, _ or -.", "Pass name=.")
        declared = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
        summary, described = read_docstring(inspect.getdoc(declared) or "")
        self.description = summary if description is None else description
        self._dependencies: dict[str, _Dependency] = {}
        self.private: tuple[str, ...] = ()
        """The parameters whose names start with `_`. The model never sees them, and the caller gives their values."""
        self._signature = inspect.signature(function)
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        visible = dict(self._visible(getattr(declared, "__globals__", {}), fixed))
        self._arguments = msgspec.defstruct(
            "ToolArguments",
            [(key, hint) if self._is_required(key) else (key, hint, msgspec.UNSET) for key, hint in visible.items()],
            kw_only=True,
            forbid_unknown_fields=True,
        )
        self.parameters = self._schema(described)

    @property
    def definition(self) -> dict[str, Any]:
        """The tool as the chat API takes it."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def bind(self, arguments: Mapping[str, Any] | None) -> dict[str, Any]:
        """A model's arguments as their declared types. Anything else in them raises `ToolArgumentError`.

        Args:
            arguments: The arguments of the model's call.
        """
        try:
            text = strictjson.dump(dict(arguments) if isinstance(arguments, Mapping) else arguments)
            decoded = msgspec.json.decode(text, type=self._arguments, dec_hook=_decode_model)
            # msgspec reads "NaN" as a Decimal, which no limit would stop.
            strictjson.parse(strictjson.dump(msgspec.to_builtins(decoded, builtin_types=[Decimal], enc_hook=str)))
        except Exception as error:
            cause = str(getattr(getattr(error, "finding", None), "message", error))[:500].rstrip(".")
            message = f'The arguments of "{self.name}" are wrong: {cause}.'
            raise ToolArgumentError(message, code="tool.arguments") from None
        return {key: value for key, value in msgspec.structs.asdict(decoded).items() if value is not msgspec.UNSET}

    def bind_private(self, private: Mapping[str, Any] | None) -> dict[str, Any]:
        """The value of each private parameter: the one given, or else its default.

        Args:
            private: Values for the parameters whose names start with `_`.
        """
        given = private or {}
        for key in given:
            if key not in self.private:
                raise _invalid(self.name, f'It has no private parameter "{key}".', suggest(key, self.private))
        for key in self.private:
            if key not in given and self._is_required(key):
                hint = f'Pass private={{"{key}": ...}}. If the model is to fill it in, name it without the underscore.'
                raise _invalid(self.name, f'The private parameter "{key}" has no value.', hint)
        return {key: given.get(key, self._signature.parameters[key].default) for key in self.private}

    def run(
        self, arguments: Mapping[str, Any] | None, context: Any = None, *, private: Mapping[str, Any] | None = None
    ) -> Any:
        """Call the function with a model's arguments and the injected ones.

        Args:
            arguments: What the model sent. If they do not fit, this raises `ToolArgumentError`.
            context: What the `depends` parameters get their values from.
            private: The values of the parameters whose names start with `_`.
        """
        given = self.bind(arguments) | self.bind_private(private)
        injected = {key: self._settled(dependency(context)) for key, dependency in self._dependencies.items()}
        return self._settled(self.function(**given, **injected))

    async def arun(
        self, arguments: Mapping[str, Any] | None, context: Any = None, *, private: Mapping[str, Any] | None = None
    ) -> Any:
        """`run` for an event loop. The function and the providers may be async; a plain function runs in a thread.

        Args:
            arguments: What the model sent. If they do not fit, this raises `ToolArgumentError`.
            context: What the `depends` parameters get their values from.
            private: The values of the parameters whose names start with `_`.
        """
        import asyncio

        given = self.bind(arguments) | self.bind_private(private)
        for key, dependency in self._dependencies.items():
            given[key] = await _awaited(dependency(context))
        if inspect.iscoroutinefunction(self.function):
            return await self.function(**given)
        return await _awaited(await asyncio.to_thread(self.function, **given))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        passed = self._signature.bind_partial(*args, **kwargs).arguments
        missing = {key: self._settled(each(None)) for key, each in self._dependencies.items() if key not in passed}
        return self.function(*args, **kwargs, **missing)

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"

    def _is_required(self, key: str) -> bool:
        return self._signature.parameters[key].default is inspect.Parameter.empty

    def _visible(self, namespace: dict[str, Any], fixed: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """The parameters that the model fills in, with their types. The others are noted on the way."""
        for key, parameter in self._signature.parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise _invalid(self.name, f'A model cannot name "{parameter}".', "List each parameter by name.")
            if key == "self":
                raise _invalid(self.name, "It is a method without its object.", "Write tool(instance.method).")
            if key in fixed:
                continue
            if isinstance(parameter.default, _Dependency):
                self._dependencies[key] = parameter.default
                continue
            hint = self._type_of(parameter, namespace)
            if marked := _dependency_in(hint):
                self._dependencies[key] = marked
            elif key.startswith("_"):
                self.private += (key,)
            else:
                yield key, hint

    def _type_of(self, parameter: inspect.Parameter, namespace: dict[str, Any]) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"type": parameter.annotation})
        try:
            return get_type_hints(holder, namespace, include_extras=True)["type"]
        except NameError as error:
            problem = f'The type of "{parameter.name}" cannot be found: {error}.'
            raise _invalid(self.name, problem, "Define or import it at the top level of the module.") from None

    def _schema(self, described: Mapping[str, str]) -> dict[str, Any]:
        of_models: dict[str, Any] = {}

        def model_schema(cls: Any) -> dict[str, Any]:
            if not hasattr(cls, "model_json_schema"):
                raise NotImplementedError
            schema: dict[str, Any] = cls.model_json_schema()
            of_models.update(schema.pop("$defs", {}))
            return schema

        try:
            definitions = msgspec.json.schema_components([self._arguments], schema_hook=model_schema)[1]
        except TypeError as error:
            problem = f"A parameter has no JSON form: {str(error).partition('. ')[0]}."
            raise _invalid(self.name, problem, "If the program supplies it, mark it with depends(...).") from None
        schema: dict[str, Any] = definitions.pop("ToolArguments")
        del schema["title"]
        for key, member in schema["properties"].items():
            notes = getattr(self._arguments.__annotations__[key], "__metadata__", ())
            if text := next((note for note in notes if isinstance(note, str)), described.get(key)):
                member.setdefault("description", text)
            if type(default := self._signature.parameters[key].default) in (str, int, float, bool):
                member["default"] = default
        return schema | ({"$defs": definitions | of_models} if definitions or of_models else {})

    def _settled(self, value: Any) -> Any:
        if inspect.iscoroutine(value):
            value.close()
            raise _invalid(self.name, "It, or something that it depends on, is async.", "Use `await tool.arun(...)`.")
        return value


@overload
def tool(function: Callable[..., Any], /, *, name: str | None = None, description: str | None = None) -> Tool: ...
@overload
def tool(*, name: str | None = None, description: str | None = None) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, *, name: str | None = None, description: str | None = None
) -> Any:
    """Make a function a tool. Its schema comes from its signature, and its descriptions from its docstring.

    Args:
        function: A sync or async function with annotated parameters.
        name: The name that the model sees. By default, the function's.
        description: What the model is told of it, in place of the docstring.

    Example:
        from rulewright.llm import tool

        @tool(description="Look up an order.")
        def get_order(id: int) -> dict:
            return {"total": 80}

        assert get_order.run({"id": 7}) == {"total": 80}
    """
    make = functools.partial(Tool, name=name, description=description)
    return make if function is None else make(function)


def _dependency_in(hint: Any) -> _Dependency | None:
    """At any depth, since `Annotated[User, depends()] | None` must not be shown to the model either."""
    return hint if isinstance(hint, _Dependency) else next(filter(None, map(_dependency_in, get_args(hint))), None)


def _decode_model(cls: Any, value: Any) -> Any:
    return cls.model_validate_json(strictjson.dump(value))


async def _awaited(value: Any) -> Any:
    return await value if inspect.iscoroutine(value) else value


def _invalid(name: str, problem: str, hint: str | None) -> RulewrightError:
    return RulewrightError(problem, code="tool.invalid", where=f'tool "{name}"', hint=hint)
