"""The built-in judges."""

from rulewright._host.hooks import hookimpl


@hookimpl
def rulewright_judges() -> dict[str, str]:
    return {"openai": "rulewright.llm._chat_judge:ChatJudge", "fixed": "rulewright.llm._judges:FixedJudge"}
