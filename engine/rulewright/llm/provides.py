"""The built-in judges."""

from rulewright.host.hooks import hookimpl


@hookimpl
def rulewright_judges() -> dict[str, str]:
    return {"openai": "rulewright.llm.chat_judge:ChatJudge", "fixed": "rulewright.llm.judges:FixedJudge"}
