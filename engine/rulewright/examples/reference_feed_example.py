"""An invented citation is caught by a signed feed, and a stale or altered feed lets nothing pass. Runs offline."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rulewright import AgentRequest, Feed, check, rubric, verify
from rulewright.checks import feed_citations
from rulewright.feeds import sign_feed
from rulewright.security import new_key

ARTICLES = {"KB-12": "Returns are free for 30 days.", "KB-31": "Refunds take five working days."}


def scripted_agent(request: AgentRequest) -> str:
    """Stands in for a model. A real agent would put `request.references["help"].text` in its prompt."""
    if request.feedback is None:
        return "Returns are free for a year [KB-99]."
    print(request.feedback, "\n")
    return f"{request.references['help'].data['KB-12']} [KB-12]"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        key = new_key(Path(folder) / "acme.pem")
        file = Path(folder) / "help.feed.json"
        feed = Feed("help", path=file, key=key.public, max_age="1h")
        rules = rubric("support", feed_citations("cited", "help"), references=[feed])

        signed = sign_feed(ARTICLES, id="help", version=7, key=key)
        file.write_bytes(signed)
        run = verify(scripted_agent, "Can I send my kettle back?", rules)
        (used,) = run.references
        print(f"Attempt {len(run.iterations)} {'passed' if run.passed else 'failed'}: {run.output}")
        print(f"It was checked against version {used.version} of the feed, {used.digest}.\n")

        yesterday = datetime.now(UTC) - timedelta(days=1)
        faults = {
            "altered": signed.replace(b"30 days", b"90 days"),
            "rolled back": sign_feed(ARTICLES, id="help", version=6, key=key),
            "stale": sign_feed(ARTICLES, id="help", version=8, issued_at=yesterday, key=key),
        }
        for fault, document in faults.items():
            file.write_bytes(document)
            (result,) = check(run.output, rules).results
            print(f"The same reply when the feed is {fault}: {result.status}\n  {result.findings[0].message}")
    raise SystemExit(0 if run.passed else 1)


if __name__ == "__main__":
    main()
