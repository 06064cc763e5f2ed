"""One reply is streamed three ways: cut, redacted, and retried until it passes. Runs offline."""

from collections.abc import Iterator

from rulewright import AgentRequest, Event, guard_stream, rubric, verify
from rulewright.checks import forbidden_terms, pii_free, word_count

RULES = rubric("reply", forbidden_terms("promises", ["guaranteed refund"]), pii_free(), word_count(maximum=40))

FIRST_DRAFT = "Sorry about the kettle. Write to dana@example.com for a guaranteed refund, whatever the cause."
SECOND_DRAFT = "Sorry about the kettle. Start a return from your orders page, and we will look at it this week."


def tokens(text: str) -> Iterator[str]:
    """Stands in for a model, whose chunks end anywhere."""
    for start in range(0, len(text), 4):
        yield text[start : start + 4]


def scripted_agent(request: AgentRequest) -> Iterator[str]:
    return tokens(SECOND_DRAFT if request.feedback else FIRST_DRAFT)


def show(event: Event) -> None:
    if event.type == "attempt":
        print(f"  Attempt {event.iteration}: ", end="")
    elif event.type == "text":
        print(event.text, end="", flush=True)
    elif event.type == "retry":
        print("[start again]")


def main() -> None:
    for mode in ("cut", "redact"):
        print(f'guard_stream(mode="{mode}")\n  ', end="")
        stream = guard_stream(tokens(FIRST_DRAFT), RULES, mode=mode)
        for text in stream:
            print(text, end="", flush=True)
        print("[cut]" if stream.cut else "", *stream.verdict.details(), sep="\n  ", end="\n\n")

    print('verify(streaming="cut")')
    run = verify(scripted_agent, "A customer's kettle arrived broken.", RULES, streaming="cut", on_event=show)
    print("\n  " + str(run).partition("\n")[0])


if __name__ == "__main__":
    main()
