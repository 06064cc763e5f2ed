"""Finding the tools that a model's provider would run itself, where no rule can stop them and no mock can stand in.

Among a request's `tools`, whatever is not known to be a plain function counts as the provider's.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# Each turns a tool on outside the list of `tools`.
_SWITCHES = (
    "builtin_tools",  # CrewAI
    "web_search_options",  # OpenAI
    "mcp_servers",  # Anthropic
    "data_sources",  # Azure
    "search_parameters",  # xAI
    "enable_search",  # Qwen
    "plugins",  # OpenRouter
    "connectors",  # Cohere
)
# Where frameworks keep more fields of the request.
_NESTED = (
    "model_kwargs",
    "extra_body",
    "extra_args",
    "extra_parameters",
    "extension_data",
    "additional_params",
    "additional_model_request_fields",
    "toolConfig",
)
# These models search whatever the request says.
_SEARCHING_MODEL = re.compile(r":online$|-search-(?:preview|api)|(?:^|/)sonar(?:$|-)|groq/compound|^compound-beta")
# The keys of a tool without a "type" that only describe functions: Gemini's and Bedrock's.
_FUNCTION_KEYS = frozenset(["function", "function_declarations", "functionDeclarations", "toolSpec", "cachePoint"])
# These only rework the prompt or the reply.
_INERT_PLUGINS = ("response-healing", "context-compression")


def provider_tool(settings: object) -> str | None:
    """Words for the first of the provider's own tools that a model's or a request's `settings` turn on, if any."""
    return next((words for _, words in provider_tools(settings)), None)


def provider_tools(settings: object) -> Iterator[tuple[str, str]]:
    """The name of each of them, and words for it."""
    fields = _fields(settings)
    for name in _SWITCHES:
        if _is_on(fields.get(name)):
            yield name, f'What the model\'s "{name}" adds'
    for key in ("model", "model_name", "ai_model_id"):
        if isinstance(model := fields.get(key), str) and _SEARCHING_MODEL.search(model):
            yield model, f'The built-in search of "{model}"'
    tools = fields.get("tools") or ()
    for tool in tools if isinstance(tools, list | tuple) else [tools]:
        if kind := _kind_unless_function(tool):
            yield kind, f'The provider\'s tool "{kind}"'
    for name in _NESTED:
        if fields.get(name):
            yield from provider_tools(fields[name])


def _is_on(switch: object) -> bool:
    if isinstance(switch, list | tuple):
        return any(_is_on(each) for each in switch)
    if isinstance(switch, Mapping):  # An empty one asks for the defaults.
        is_off = switch.get("mode") == "off" or switch.get("enabled") is False
        return not is_off and switch.get("id") not in _INERT_PLUGINS
    return bool(switch)


def _kind_unless_function(tool: object) -> str | None:
    if callable(tool):
        return None
    if isinstance(tool, str):
        return tool
    fields = _fields(tool)
    kind = fields.get("type")
    if kind in ("function", "custom", "object"):  # The last is a bare JSON schema.
        return None
    if kind is not None:
        return str(kind)
    if "name" in fields:  # Anthropic's functions, and LangChain's own tools.
        return None
    return next((key for key, value in fields.items() if value is not None and key not in _FUNCTION_KEYS), None)


def _fields(settings: object) -> Mapping[str, Any]:
    if isinstance(settings, Mapping):
        return settings
    return getattr(settings, "__dict__", {})
