"""Code checks what code can, and a judge is asked only about the rest. Runs offline, with a scripted judge."""

from collections.abc import Sequence

from rulewright import AgentRequest, Event, JudgeConfig, rubric, rule, verify
from rulewright.checks import forbidden_terms
from rulewright.llm import Answer, Question, Ruling

RULES = rubric(
    "late-parcel",
    forbidden_terms("no-promises", ["guaranteed"]),
    rule("tone", "judge", criteria="The reply does not blame the customer."),
)
BLAME = "you should have ordered sooner"
DRAFTS = [
    "Delivery tomorrow is guaranteed.",
    f"Your parcel is due on Friday, but {BLAME}.",
    "I am sorry for the wait. Your parcel is due on Friday.",
]


def scripted_agent(request: AgentRequest) -> str:
    return DRAFTS[request.iteration - 1]


class ScriptedJudge:
    """Stands in for a model. For a real one, use JudgeConfig(model=..., base_url=...) with no provider."""

    def __init__(self, config: JudgeConfig) -> None:
        pass

    def __call__(self, questions: Sequence[Question]) -> Ruling:
        objection = Answer(False, "It blames the customer for the delay.", quote=BLAME)
        return Ruling({each.id: objection if BLAME in each.candidate else Answer(True) for each in questions})


def show(event: Event) -> None:
    if event.type == "verdict" and event.verdict is not None:
        print(f"Attempt {event.iteration}: {event.verdict.output}\n  {event.verdict}\n")


def main() -> None:
    prompt = "A customer asks where their parcel is."
    run = verify(scripted_agent, prompt, RULES, judge=JudgeConfig(provider=ScriptedJudge), on_event=show)
    print(f"The judge was asked about {len(run.judge.calls)} of {len(run.iterations)} drafts: code failed the other.")

    escalating = JudgeConfig(provider=ScriptedJudge, mode="escalate")
    stopped = verify(scripted_agent, prompt, RULES, judge=escalating)
    print(f'With mode="escalate", the loop stops at attempt {len(stopped.iterations)}: {stopped.stop_reason}.')
    raise SystemExit(0 if run.passed else 1)


if __name__ == "__main__":
    main()
