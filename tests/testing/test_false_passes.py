import asyncio
import contextlib

import pytest

from rulewright import AgentResponse, Artifact
from rulewright.checks import forbidden_terms
from rulewright.testing import MockError, MockToolkit, statistical, stress

BAN = forbidden_terms("ban", ["secret"])
FILE = Artifact.from_bytes(b"The secret.", name="note.txt")


def swallowing(text, tools):
    with contextlib.suppress(Exception):
        tools["pay"]({"amount": 5})
    return text


@pytest.mark.parametrize(
    ("question", "given"),
    [("tool_was_called", ["pay"]), ("tool_call_count", ["pay", 1]), ("output_contains", ["secret"])],
)
def test_a_question_that_cannot_be_decided_is_not_answered_with_no(question, given):
    result = MockToolkit().mock("pay").run_callable(swallowing, "A secret \ud83d")
    with pytest.raises(AssertionError, match="not valid Unicode"):
        getattr(result, question)(*given)


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("flaw", [{"artifacts": (FILE,)}, {"truncated": True}])
def test_rules_see_the_replys_files_and_that_it_was_cut_off(flaw, streams):
    def agent(text, tools):
        reply = AgentResponse("Here.", **flaw)
        return iter([reply, AgentResponse("")]) if streams else reply

    result = MockToolkit().run_callable(agent, "Go")
    assert result.output_contains("Here.")
    with pytest.raises(AssertionError, match=r"note\.txt|cut off"):
        result.assert_passes(BAN)
    assert not stress(agent, ["Go on"], BAN, toolkit=MockToolkit(), changes=["case"], n=1).passed


def test_an_async_condition_does_not_match_everything():
    async def never(arguments):
        return False

    with pytest.raises(MockError, match="is async"):
        MockToolkit().mock("pay", conditional={never: "paid"}).run_callable(swallowing, "Go")


def test_a_mock_that_cannot_run_fails_the_test_even_if_the_agent_swallows_that():
    toolkit = MockToolkit().mock("pay", side_effect=lambda _: asyncio.sleep(0))
    with pytest.raises(MockError, match="could not answer"):
        asyncio.run(toolkit.arun_callable(swallowing, "Go"))


def test_assertions_that_a_statistical_test_never_ran_are_no_pass():
    def unrun():
        yield pytest.fail("It ran.")

    async def unawaited():
        return asyncio.create_task(asyncio.sleep(0))

    with pytest.raises(AssertionError, match="returned a generator"):
        statistical(lambda: unrun())()
    with pytest.raises(AssertionError, match="returned a Task"):
        asyncio.run(statistical(unawaited)())
