"""The built-in log readers, in the order in which they are offered a record."""

from rulewright._host.hooks import hookimpl

_FORMATS = {
    "rulewright": "native:NativeReader",
    "langsmith": "langsmith:LangSmithReader",
    "langfuse": "langfuse:LangfuseReader",
    **dict.fromkeys(("otel", "mlflow"), "otel:OtelReader"),
    "bedrock": "bedrock:BedrockReader",
    **dict.fromkeys(("messages", "openai_chat", "openai_responses", "anthropic_messages"), "chat:ChatReader"),
    "rows": "rows:RowReader",
}


@hookimpl
def rulewright_log_readers() -> dict[str, str]:
    return {name: f"rulewright.traces._readers.{target}" for name, target in _FORMATS.items()}
