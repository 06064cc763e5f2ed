"""`verify` and `averify`: ask an agent until its reply passes."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rulewright.core.agent import AgentRequest, Budget
from rulewright.core.run import Run
from rulewright.runtime.build import Rules
from rulewright.runtime.drivers import AsyncDriver, OnEvent, SyncDriver
from rulewright.runtime.loop import Loop, Streaming
from rulewright.runtime.setting import Context, Setting

if TYPE_CHECKING:
    from rulewright.core.artifacts import Artifact


def verify(
    agent: Callable[[AgentRequest], Any],
    prompt: Any,
    rules: Rules,
    *,
    sandbox: Any = None,
    budget: Budget | None = None,
    context: Context = None,
    on_event: OnEvent = None,
    judge: Any = None,
    artifact: "Artifact | Sequence[Artifact] | None" = None,
    extract: Any = None,
    streaming: Streaming = False,
    constrain: bool = False,
    unwrap: bool = True,
    now: datetime | None = None,
) -> Run:
    """Call `agent` with `prompt`, and again with feedback, until its reply passes `rules` or the budget is spent.

    The agent takes an `AgentRequest` and returns a string, an `AgentResponse`, a dict or list, or an iterator of
    chunks. `run.output` is exactly the text that the rules saw; use it only if `run.passed`.

    `streaming="cut"` (or True) closes the agent's stream at its first decisive failure, and sends `on_event` the text
    that may be shown. `"observe"` sends it every chunk, unchecked.
    """
    setting = Setting(
        rules, input=prompt, context=context, sandbox=sandbox, judge=judge, artifact=artifact, extract=extract, now=now
    )
    loop = Loop(setting, budget, unwrap=unwrap, constrain=constrain, streaming=streaming)
    return SyncDriver(loop, agent, on_event).run()


async def averify(
    agent: Callable[[AgentRequest], Any],
    prompt: Any,
    rules: Rules,
    *,
    sandbox: Any = None,
    budget: Budget | None = None,
    context: Context = None,
    on_event: OnEvent = None,
    judge: Any = None,
    artifact: "Artifact | Sequence[Artifact] | None" = None,
    extract: Any = None,
    streaming: Streaming = False,
    constrain: bool = False,
    unwrap: bool = True,
    now: datetime | None = None,
) -> Run:
    """`verify` for an event loop. The agent and `on_event` may be async; an agent's `acall` method is preferred."""
    setting = Setting(
        rules, input=prompt, context=context, sandbox=sandbox, judge=judge, artifact=artifact, extract=extract, now=now
    )
    agent = agent.acall if hasattr(type(agent), "acall") else agent  # type: ignore[attr-defined]
    loop = Loop(setting, budget, unwrap=unwrap, constrain=constrain, streaming=streaming)
    return await AsyncDriver(loop, agent, on_event).run()
