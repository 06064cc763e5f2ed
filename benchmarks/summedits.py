"""Balanced accuracy on SummEdits: python benchmarks/summedits.py DATA/summedits [--nli [MODEL]]"""

import argparse
import json
from pathlib import Path

from rulewright import check, load_pack, rubric
from rulewright.checks import entailment, grounded_facts
from rulewright.checks._grounding import nli


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def report(name: str, rows: list[dict], flagged: list[bool]) -> None:
    caught = [flag for row, flag in zip(rows, flagged, strict=True) if not row["consistent"]]
    alarms = [flag for row, flag in zip(rows, flagged, strict=True) if row["consistent"]]
    recall, false_alarms = sum(caught) / len(caught), sum(alarms) / len(alarms)
    print(
        f"{name:34} balanced accuracy {(recall + 1 - false_alarms) / 2:.1%}  recall {recall:.1%}  "
        f"precision {sum(caught) / max(sum(flagged), 1):.1%}  false alarms {false_alarms:.1%}  ({len(rows)} summaries)"
    )


def remember_scores(name: str, path: Path) -> None:
    """Keep the model's scores in a file, so that a run can be resumed or repeated in seconds."""
    known = (
        {tuple(row[1:3]): nli.Scores(*row[3:]) for row in read_rows(path) if row[0] == name} if path.exists() else {}
    )
    model = nli.load_model(name)
    compute = model.score

    def score(pairs: list[tuple[str, str]]) -> list[nli.Scores]:
        new = [pair for pair in pairs if pair not in known]
        known.update(zip(new, compute(new), strict=True))
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps([name, *pair, *known[pair]]) + "\n" for pair in new)
        return [known[pair] for pair in pairs]

    model.score = score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--nli", nargs="?", const=nli.DEFAULT_MODEL, metavar="MODEL", help="also run this NLI model")
    parser.add_argument("--alone", action="store_true", help="also measure the model without grounding.facts")
    parser.add_argument("--scores", type=Path, help="a file in which to keep the model's scores")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth summary")
    arguments = parser.parse_args()
    documents = {row["doc_id"]: row["text"] for row in read_rows(arguments.data / "documents.jsonl")}
    rows = read_rows(arguments.data / "summaries.jsonl")[:: arguments.every]

    def flags(rules, rows=rows) -> list[bool]:
        verdicts = [check(row["summary"], rules, context=documents[row["doc_id"]]) for row in rows]
        if undecided := [each for verdict in verdicts for each in verdict.results if each.status == "error"]:
            raise SystemExit(str(undecided[0].findings[0]))
        return [not verdict.passed for verdict in verdicts]

    facts = flags(rubric("facts", grounded_facts()))
    report("grounding.facts", rows, facts)
    report("coherence.contradiction", rows, flags(load_pack("reasoning/coherence")))
    if arguments.nli:
        if arguments.scores:
            remember_scores(arguments.nli, arguments.scores)
        # The model is slow, so it reads only the summaries that grounding.facts passed.
        passed = [row for row, flag in zip(rows, facts, strict=True) if not flag]
        for name, strict in (("both grounding checks", False), ("the same with strict", True)):
            by_model = iter(flags(entailment(model=arguments.nli, strict=strict), passed))
            report(name, rows, [flag or next(by_model) for flag in facts])
    if arguments.nli and arguments.alone:
        report("grounding.entailment", rows, flags(entailment(model=arguments.nli)))
        report(
            "coherence.contradiction with nli",
            rows,
            flags(load_pack("reasoning/coherence", nli=True, model=arguments.nli)),
        )


if __name__ == "__main__":
    main()
