"""Does feedback beat asking again? One retry of each failed IFEval prompt, with feedback and without.

usage: python benchmarks/feedback.py DATA/ifeval/responses.jsonl CACHE.jsonl --model NAME --base-url URL
       python benchmarks/feedback.py DATA/ifeval/responses.jsonl CACHE.jsonl --model NAME --report

A hash splits the prompts in two. One half chooses among four kinds of feedback, and the other gives the figure.
Each reply is appended to CACHE.jsonl under a digest of its request, so a run can be stopped and started again.
"""

import argparse
import hashlib
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ifeval import read_rows, rules_for

from rulewright import Budget, check, verify
from rulewright.evals._significance import mcnemar
from rulewright.llm import LLM

SYSTEM = "Follow every instruction exactly. Keep your reply short: under 60 words if you can."
TEMPERATURE = 0.7
MAX_TOKENS = 120

LONGEST_PROMPT = 400
# The most that a prompt may demand of each, if a reply is to fit in MAX_TOKENS.
MOST_DEMANDED = {
    "num_words": 60,
    "num_sentences": 5,
    "num_paragraphs": 4,
    "num_sections": 4,
    "num_bullets": 6,
    "num_placeholders": 8,
    "num_highlights": 8,
    "frequency": 8,
    "capital_frequency": 15,
}
# These take many tokens whatever the reply says.
COSTLY = {"combination:repeat_prompt", "language:response_language"}


def report_wording(verdict):
    lines = [f"- {result.rule_id}: {finding}" for result in verdict.failures for finding in result.findings[:10]]
    closing = "Send the whole reply again with these fixed, and nothing else."
    return "\n".join(["Your reply did not meet these rules:", *lines, closing])


def request_wording(verdict):
    lines = [f"- {finding}" for result in verdict.failures for finding in result.findings[:10]]
    opening = "Your last reply was rejected. Write a new, different reply to the request, and correct this:"
    return "\n".join([opening, *lines])


def with_draft(wording, prompt, draft, verdict):
    return [user(prompt), {"role": "assistant", "content": draft}, user(wording(verdict))]


def without_draft(wording, prompt, draft, verdict):
    return [user(f"{prompt}\n\n{wording(verdict)}")]


def user(text):
    return {"role": "user", "content": text}


BLIND = "blind"
BASELINE = "report, with draft"
# Neighbours share the longest prefix, which a server's prompt cache keeps. A tie goes to the earlier one.
RETRIES = {
    BASELINE: partial(with_draft, report_wording),
    "request, with draft": partial(with_draft, request_wording),
    "report, no draft": partial(without_draft, report_wording),
    "request, no draft": partial(without_draft, request_wording),
    BLIND: lambda prompt, draft, verdict: [user(prompt)],
}


class NotCachedError(Exception):
    """A reply is needed, and there is no model to ask."""


class Replies:
    """A model's replies, from the cache file if they are there. Without `llm`, nothing is generated."""

    def __init__(self, path, model, llm):
        self.path = path
        self.model = model
        self.llm = llm
        self.lock = threading.Lock()
        path.touch()
        whole_lines, newline, torn_line = path.read_bytes().rpartition(b"\n")
        if llm and torn_line:
            path.write_bytes(whole_lines + newline)
        self.cached = {reply["request"]: reply for reply in map(json.loads, whole_lines.splitlines())}

    def get(self, messages, seed):
        request = digest(json.dumps([self.model, SYSTEM, TEMPERATURE, MAX_TOKENS, seed, messages]))
        if request in self.cached:
            return self.cached[request]
        if self.llm is None:
            raise NotCachedError
        chunks = []
        message = self.llm.chat(messages, on_token=chunks.append, seed=seed)
        if message.stop_reason not in ("stop", "length"):
            raise SystemExit(f"A reply ended with {message.stop_reason}. Start the run again.")
        reply = {
            "request": request,
            "chunks": chunks,
            "capped": message.truncated,
            "prompt_tokens": message.prompt_tokens,
            "completion_tokens": message.completion_tokens,
        }
        with self.lock, self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(reply) + "\n")
            self.cached[request] = reply
        return reply


@dataclass
class Trial:
    """One prompt. Each reply has `passed`; `retries` is empty if the first one did."""

    row: dict
    first: dict
    retries: dict


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def can_be_short(row):
    if len(row["prompt"]) > LONGEST_PROMPT or COSTLY & set(row["instruction_ids"]):
        return False
    for arguments in row["kwargs"]:
        is_upper_bound = "less than" in arguments.values()
        if not is_upper_bound and any((arguments.get(name) or 0) > most for name, most in MOST_DEMANDED.items()):
            return False
    return True


def halves(path, count):
    """The prompts that choose and the prompts that measure. A larger `count` only adds to each."""
    by_hash = {digest(str(row["key"])): row for row in read_rows(path) if can_be_short(row)}
    rows = [by_hash[key] for key in sorted(by_hash)][:count]
    return rows[0::2], rows[1::2]


def all_rules(row):
    return [rule for rules in rules_for(row) for rule in rules]


def run_trial(replies, arms, row):
    """None if a reply is missing. As in IFEval, one that reaches the token cap is judged as it stands."""
    rules = all_rules(row)
    try:
        first = replies.get([user(row["prompt"])], seed=1)
        draft = "".join(first["chunks"])
        verdict = check(draft, rules)
        trial = Trial(row, first | {"passed": verdict.passed}, {})
        if verdict.failures:  # With nothing but undecided rules, there is no feedback and verify() does not retry.
            for arm in arms:
                reply = replies.get(RETRIES[arm](row["prompt"], draft, verdict), seed=2)
                text = "".join(reply["chunks"])
                trial.retries[arm] = reply | {"passed": check(text, rules).passed, "copied": text == draft}
    except NotCachedError:
        return None
    return trial


def run_half(title, replies, arms, rows, at_once):
    with ThreadPoolExecutor(at_once) as pool:
        trials = [trial for trial in pool.map(partial(run_trial, replies, arms), rows) if trial]
    passed = sum(trial.first["passed"] for trial in trials)
    capped = sum(trial.first["capped"] for trial in trials)
    print(f"\n{title}: {len(trials)} of {len(rows)} prompts are done.")
    print(f"Of their first attempts, {passed} passed and {capped} reached the token cap.")
    print(f"{'retry':22}{'fixed':>10}{'copied':>8}{'capped':>8}{'prompt tokens':>15}{'reply tokens':>14}")
    for arm in arms:
        fixed = f"{total(trials, arm, 'passed')} of {len(retried(trials))}"
        copied, capped, sent, received = (
            total(trials, arm, field) for field in ("copied", "capped", "prompt_tokens", "completion_tokens")
        )
        print(f"{arm:22}{fixed:>10}{copied:>8}{capped:>8}{sent:>15,}{received:>14,}", flush=True)
    return trials


def retried(trials):
    return [trial for trial in trials if trial.retries]


def total(trials, arm, field):
    return sum(trial.retries[arm][field] for trial in retried(trials))


def paired_interval(won, lost, pairs):
    """Bonett and Price's 95% interval for the difference between two paired proportions."""
    won_share = (won + 1) / (pairs + 2)
    lost_share = (lost + 1) / (pairs + 2)
    centre = won_share - lost_share
    margin = 1.96 * math.sqrt((won_share + lost_share - centre**2) / (pairs + 2))
    return max(-1, centre - margin), min(1, centre + margin)


def compare(trials, arm, counts):
    pairs = [(counts(trial.retries[arm]), counts(trial.retries[BLIND])) for trial in retried(trials)]
    won = pairs.count((True, False))
    lost = pairs.count((False, True))
    low, high = paired_interval(won, lost, len(pairs))
    return (
        f"{100 * (won - lost) / len(pairs):+.0f} points (95% interval {100 * low:+.0f} to {100 * high:+.0f}); "
        f"{won} fixed only with feedback, {lost} only blind (sign test, p = {mcnemar(won, lost):.3f})"
    )


def unread_tokens(trial):
    """Replay the first attempt's stream, so that the cut and the whole reply are the same sample."""
    chunks = iter(trial.first["chunks"])
    run = verify(lambda request: chunks, trial.row["prompt"], all_rules(trial.row), budget=Budget(1), streaming="cut")
    if not run.iterations[0].cut:
        return 0
    assert not trial.first["passed"], f"A reply to prompt {trial.row['key']} that passes was cut."
    return round(trial.first["completion_tokens"] * len(list(chunks)) / len(trial.first["chunks"]))


def report_cutting(trials):
    saved = [unread_tokens(trial) for trial in trials]
    tokens = sum(trial.first["completion_tokens"] for trial in trials)
    print(
        f'\nstreaming="cut" ends {sum(map(bool, saved))} of {len(saved)} first attempts early, '
        f"and saves {sum(saved):,} of {tokens:,} reply tokens ({sum(saved) / tokens:.0%})."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--model", required=True)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--base-url")
    source.add_argument("--report", action="store_true", help="generate nothing, and report what the cache holds")
    parser.add_argument("--api-key-ref")
    parser.add_argument("--prompts", type=int, default=120)
    parser.add_argument("--at-once", type=int, default=1, help="prompts in parallel, for a server that batches")
    parser.add_argument("--timeout", type=float, default=600, help="seconds that the server may stay silent")
    given = parser.parse_args()

    llm = None
    if not given.report:
        options = {"system": SYSTEM, "temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
        llm = LLM(given.model, given.base_url, given.api_key_ref, timeout=given.timeout, **options)
    replies = Replies(given.cache, given.model, llm)
    choosing_rows, measuring_rows = halves(given.data, given.prompts)

    choosing = run_half("The half that chooses", replies, list(RETRIES), choosing_rows, given.at_once)
    if len(choosing) < len(choosing_rows):
        print("\nNothing is chosen until this half is done.")
        return
    chosen = max((arm for arm in RETRIES if arm != BLIND), key=lambda arm: total(choosing, arm, "passed"))
    print(f"\nChosen: {chosen}.")

    arms = [arm for arm in RETRIES if arm in (BASELINE, chosen, BLIND)]
    measuring = run_half("The half that measures", replies, arms, measuring_rows, given.at_once)
    if not retried(measuring):
        return
    for arm in dict.fromkeys([chosen, BASELINE]):
        print(f'\nFailed replies fixed by "{arm}", against a blind retry:')
        print(" ", compare(measuring, arm, lambda reply: reply["passed"]))
        print("If a retry that reaches the token cap counts as failed:")
        print(" ", compare(measuring, arm, lambda reply: reply["passed"] and not reply["capped"]))
    report_cutting(choosing + measuring)


if __name__ == "__main__":
    main()
