"""A SQL agent answers with SELECT *, gets exact feedback, and passes. Runs offline."""

from rulewright import AgentRequest, AgentResponse, Budget, verify
from rulewright.examples.verify_reply import show
from rulewright.packs import sql_safe
from rulewright.sandboxes import SQLiteSandbox

PROMPT = "Which customers live in Portugal? Return their names."

DDL = "CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL)"
SEED = "INSERT INTO customers (name, country) VALUES ('Rui', 'PT'), ('Mei', 'SG'), ('Inês', 'PT')"


def scripted_agent(request: AgentRequest) -> AgentResponse:
    """Stands in for a model. A real agent would send `request.messages`, which end with the feedback."""
    if request.feedback:
        query = "SELECT c.name FROM customers AS c WHERE c.country IN ('PT')"
        return AgentResponse(query, prompt_tokens=140, completion_tokens=18)
    return AgentResponse("SELECT * FROM customers WHERE country = 'PT'", prompt_tokens=60, completion_tokens=10)


def main() -> None:
    rules = sql_safe(reference_query="SELECT name FROM customers WHERE country = 'PT'", columns=["name"], probe=True)
    budget = Budget(max_iterations=3, max_tokens=2_000)
    with SQLiteSandbox(ddl=DDL, seed_sql=SEED) as sandbox:
        run = verify(scripted_agent, PROMPT, rules, sandbox=sandbox, budget=budget, on_event=show)
    print(str(run).partition("\n")[0])
    raise SystemExit(0 if run.passed else 1)


if __name__ == "__main__":
    main()
