"""Does feedback beat asking again? Pass rates on IFEval prompts, and the tokens that cutting a stream saves.

usage: python benchmarks/feedback.py DATA/ifeval/responses.jsonl RESULTS.jsonl --base-url URL --model NAME [--cut]

All arms share each prompt's first attempt. Finished prompts are kept in RESULTS.jsonl and are not asked again.
"""

import argparse
import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ifeval import read_rows, rules_for

from rulewright import AgentResponse, Budget, verify
from rulewright.evals.significance import mcnemar
from rulewright.llm import LLM

ATTEMPTS = 3
SYSTEM = "Follow every instruction exactly. Keep your reply short."
# Prompts that demand more than these could never pass within the token limit.
TOKENS_FOR_EACH = {"num_words": 2, "num_sentences": 25}
RETRIES = {
    "feedback": lambda request: request.messages,
    "feedback, no draft": lambda request: f"{request.prompt}\n\n{request.feedback}",
}


def fits(row, max_tokens):
    return all(
        (arguments.get(name) or 0) * tokens <= max_tokens
        for arguments in row["kwargs"]
        if arguments.get("relation") == "at least"
        for name, tokens in TOKENS_FOR_EACH.items()
    )


def choose_prompts(path, count, max_tokens):
    rows = sorted({row["key"]: row for row in read_rows(path)}.values(), key=lambda row: row["key"])
    random.Random(0).shuffle(rows)
    return [row for row in rows if fits(row, max_tokens)][:count]


def all_rules(row):
    return [rule for rules in rules_for(row) for rule in rules]


def generate(llm, messages, seed):
    chunks = []
    message = llm.chat(messages, on_token=chunks.append, seed=seed)
    tokens = {"prompt_tokens": message.prompt_tokens, "completion_tokens": message.completion_tokens}
    return {"chunks": chunks, "truncated": message.truncated, **tokens}


def response(attempt):
    return AgentResponse("".join(attempt["chunks"]), truncated=attempt["truncated"])


def marked(attempt, verdict):
    return attempt | {"passed": verdict.passed, "failed": [result.rule_id for result in verdict.failures]}


def measure(llm, row):
    prompt, rules = row["prompt"], all_rules(row)
    blind = []
    while len(blind) < ATTEMPTS and not (blind and blind[-1]["passed"]):
        attempt = generate(llm, prompt, seed=len(blind) + 1)
        run = verify(lambda request, attempt=attempt: response(attempt), prompt, rules, budget=Budget(1))
        blind.append(marked(attempt, run.verdict))
    return {"key": row["key"], "blind": blind} | {arm: retried(llm, row, blind[0], arm) for arm in RETRIES}


def retried(llm, row, first, arm):
    told = [first]

    def agent(request):
        if request.iteration > 1:
            told.append(generate(llm, RETRIES[arm](request), seed=request.iteration))
        return response(told[-1])

    run = verify(agent, row["prompt"], all_rules(row), budget=Budget(ATTEMPTS))
    return [marked(attempt, each.verdict) for attempt, each in zip(told, run.iterations, strict=True)]


def unread_tokens(row, attempt):
    """Replay an attempt's stream, so that the cut and the whole reply are the same sample."""
    chunks = iter(attempt["chunks"])
    run = verify(lambda request: chunks, row["prompt"], all_rules(row), budget=Budget(1), streaming="cut")
    if not run.iterations[0].cut:
        return 0
    assert not attempt["passed"], f"A reply to prompt {row['key']} that passes was cut."
    return round(attempt["completion_tokens"] * len(list(chunks)) / len(attempt["chunks"]))


def report(results):
    arms = {
        "one attempt": [result["blind"][:1] for result in results],
        f"{ATTEMPTS} blind attempts": [result["blind"] for result in results],
        **{arm: [result[arm] for result in results] for arm in RETRIES},
    }
    print(f"{'':18}{'passed':>16}{'attempts':>10}{'truncated':>11}{'prompt tokens':>15}{'reply tokens':>14}")
    for name, runs in arms.items():
        passed = sum(run[-1]["passed"] for run in runs)
        attempts = [attempt for run in runs for attempt in run]
        cut, sent, got = (sum(a[key] for a in attempts) for key in ("truncated", "prompt_tokens", "completion_tokens"))
        share = f"{passed}/{len(runs)} ({passed / len(runs):.0%})"
        print(f"{name:18}{share:>16}{len(attempts):>10}{cut:>11}{sent:>15,}{got:>14,}")
    for arm in RETRIES:
        pairs = [(result[arm][-1]["passed"], result["blind"][-1]["passed"]) for result in results]
        won, lost = pairs.count((True, False)), pairs.count((False, True))
        chance = mcnemar(won, lost)
        print(f"{arm}: {won} passed only so, and {lost} only blind (two-sided sign test, p = {chance:.2f}).")


def report_cutting(rows, results):
    attempts = [(row, attempt) for row, result in zip(rows, results, strict=True) for attempt in result["feedback"]]
    saved = [unread_tokens(row, attempt) for row, attempt in attempts]
    total = sum(attempt["completion_tokens"] for _, attempt in attempts)
    print(
        f"Cutting ends {sum(map(bool, saved))} of the feedback arm's {len(saved)} attempts early, "
        f"and saves {sum(saved):,} of {total:,} reply tokens ({sum(saved) / total:.0%})."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data")
    parser.add_argument("results", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--api-key-ref")
    parser.add_argument("--prompts", type=int, default=40)
    parser.add_argument("--at-once", type=int, default=1, help="prompts in parallel, for a server that batches")
    parser.add_argument("--max-tokens", type=int, default=200)
    parser.add_argument("--cut", action="store_true", help='also replay the streams with verify(streaming="cut")')
    given = parser.parse_args()

    settings = {"model": given.model, "max_tokens": given.max_tokens, "temperature": 0.7, "system": SYSTEM}
    done = {result["key"]: result for result in read_rows(given.results)} if given.results.exists() else {}
    if any(result["settings"] != settings for result in done.values()):
        sys.exit(f"{given.results} was made with other settings. Name another file.")
    llm = LLM(base_url=given.base_url, api_key_ref=given.api_key_ref, **settings)
    rows = choose_prompts(given.data, given.prompts, given.max_tokens)
    with ThreadPoolExecutor(given.at_once) as pool:
        for result in pool.map(partial(measure, llm), [row for row in rows if row["key"] not in done]):
            done[result["key"]] = result | {"settings": settings}
            print(f"Prompt {len(done)} of {len(rows)}", file=sys.stderr)
            with given.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(done[result["key"]]) + "\n")
    results = [done[row["key"]] for row in rows]
    report(results)
    if given.cut:
        report_cutting(rows, results)


if __name__ == "__main__":
    main()
