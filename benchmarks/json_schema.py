"""Run the required tests of the JSON Schema Test Suite through json_schema(), and list any that go wrong.

usage: python benchmarks/json_schema.py DATA/json_schema_suite
"""

import json
import sys
from pathlib import Path

from rulewright import RulewrightError, check
from rulewright.checks import json_schema

DRAFTS = {
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    "draft7": "http://json-schema.org/draft-07/schema#",
}


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def wrong_tests(group, draft, remotes):
    schema = {"$schema": draft, **group["schema"]} if isinstance(group["schema"], dict) else group["schema"]
    try:
        rule = json_schema("suite", schema, strict=False, formats=False, schemas=remotes)
    except RulewrightError as error:
        return [f"{test['description']} (refused: {error.message})" for test in group["tests"]]
    return [
        test["description"]
        for test in group["tests"]
        if check(json.dumps(test["data"]), rule).results[0].status != ("pass" if test["valid"] else "fail")
    ]


def main(suite):
    folder = suite / "remotes"
    remotes = {f"http://localhost:1234/{path.relative_to(folder)}": read(path) for path in folder.rglob("*.json")}
    for name, draft in DRAFTS.items():
        groups = [(path.stem, group) for path in sorted((suite / name).glob("*.json")) for group in read(path)]
        wrong = [
            f"{file}: {group['description']}: {test}"
            for file, group in groups
            for test in wrong_tests(group, draft, remotes)
        ]
        total = sum(len(group["tests"]) for _, group in groups)
        print(f"{name}: {total - len(wrong)} of {total} right", *wrong, sep="\n  ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
