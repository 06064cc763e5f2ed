import json

from rulewright import evaluate, rubric
from rulewright.checks import expr, forbidden_terms, pii_free, word_count

RULES = rubric("desk", word_count("length", maximum=8), forbidden_terms("promise", ["guaranteed"]), pii_free("pii"))
CAP = expr("cap", 'output["amount"] <= 50', tool="refund")
GOOD, BAD = "It ships today.", "It is guaranteed."


def write_log(path, records):
    path.write_text("".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in records))
    return path


def many(count, padding=0):
    """Every seventh fails. Padding makes a few traces fill several batches."""
    return [{"id": f"t{n}", "output": GOOD if n % 7 else BAD, "pad": "x" * padding} for n in range(count)]


def run(outputs, rules=RULES, **options):
    """Evaluate `{id: output}`."""
    return evaluate([{"id": id, "output": output} for id, output in outputs.items()], rules, **options)


def exchange(number, tool, arguments, result="ok"):
    call = {"id": f"c{number}", "name": tool, "arguments": arguments}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": result},
    ]


def chat(id, *exchanges, reply="Done."):
    messages = [message for each in exchanges for message in each]
    return {
        "id": id,
        "messages": [{"role": "user", "content": "Refund me."}, *messages, {"role": "assistant", "content": reply}],
    }


def refunds(id, *amounts, tool="refund"):
    return chat(id, *(exchange(number, tool, {"amount": amount}) for number, amount in enumerate(amounts)))
