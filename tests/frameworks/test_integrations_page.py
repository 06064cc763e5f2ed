"""The examples that need a framework run, with a scripted model in the place of the reader's."""

import ast
import asyncio
import re
from pathlib import Path

from tests.frameworks.guarded_agents import LangChain, OpenAIAgents, PydanticAI, Turn, agents, told
from tests.llm.mock_server import MockServer

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:<!-- (.*?) -->\n)?^```(python|yaml)\n((?s:.*?))^```", re.M)
CALLS = [("get_order", {"order_id": "A1"}), *[("refund", {"order_id": "A1", "amount": each}) for each in (800, 80)]]


def test_each_example_denies_one_refund_and_pays_the_one_that_is_approved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    examples = []
    for mark, _, text in BLOCK.findall((ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")):
        if mark.startswith("file: "):
            Path(mark[6:]).parent.mkdir()
            Path(mark[6:]).write_text(text, encoding="utf-8")
        elif mark:
            examples.append(text)
        else:
            exec(text, names)

    for text, kind in zip(examples, [OpenAIAgents, LangChain, LangChain, PydanticAI], strict=True):
        with MockServer(*[Turn(tool_calls=[call], ids=[f"c{at}"]) for at, call in enumerate(CALLS)], "Done.") as server:
            guarded = kind(server, tmp_path, [], names["pack"])
            names["model"] = guarded.agent.model if kind is OpenAIAgents else guarded.model
            names["paid"].clear()
            exec(text, names)
            assert (names["paid"], server.script) == ([80], [])
            assert "The order came to 80." in told(server)["c1"]

    readme = BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    (text,) = [text for _, _, text in readme if "rulewright.integrations" in text]
    with MockServer(Turn(tool_calls=[CALLS[1]], ids=["c1"]), "No.") as server:
        agent = OpenAIAgents(server, tmp_path, [], names["pack"]).plain("shop", [names["refund"]])
        program = compile(text.replace("acme/refunds", "./refunds"), "README", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        asyncio.run(eval(program, {"agent": agent, "Runner": agents.Runner}))
        assert "did not run" in told(server)["c1"]
