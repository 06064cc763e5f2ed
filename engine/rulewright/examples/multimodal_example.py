"""An agent hands over a table and a page. The feedback says where they are wrong, and it repairs both. Runs offline."""

from rulewright import AgentRequest, AgentResponse, Artifact, Event, load_pack, verify

PROMPT = "Put the half year's sales in a table, add a summary page, and tell me the total."

TABLE = """Sales by region

Region,Q1,Q2
North,1200.50,300.00
South,800.00,450.25
Total,2000.50,{q2}
"""
PAGE = """<h1>Summary</h1>
<p>Sales fell in the second quarter.</p>
{comment}"""


def scripted_agent(request: AgentRequest) -> AgentResponse:
    """Stands in for a model with file tools. Each attempt returns its files with its reply."""
    if request.feedback:
        reply = "Q2 sales came to 750.25."
        q2 = "750.25"
        comment = ""
    else:
        reply = "Q2 sales came to 705.25."
        q2 = "750.52"
        comment = "<!-- figures from dana@example.com -->"
    table = Artifact.from_bytes(TABLE.format(q2=q2).encode(), name="sales.csv")
    page = Artifact.from_bytes(PAGE.format(comment=comment).encode(), name="summary.html")
    return AgentResponse(reply, artifacts=[table, page])


def show(event: Event) -> None:
    if event.type == "verdict" and event.verdict is not None:
        print(f"Attempt {event.iteration}: {event.verdict.output}\n")
    elif event.type == "retry":
        print(event.text, "\n")


def main() -> None:
    run = verify(scripted_agent, PROMPT, load_pack("office/deliverable", headings=["Summary"]), on_event=show)
    print(str(run).partition("\n")[0])
    for each in run.extractions:
        print(f"  {each.artifact.name}: sha256 {each.artifact.sha256[:12]}, read by {each.extractor} {each.version}")
    raise SystemExit(0 if run.passed else 1)


if __name__ == "__main__":
    main()
