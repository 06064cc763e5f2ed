"""Decide IFEval's instructions with public checks, and compare with the published verdicts where a row has them.

usage: python benchmarks/ifeval.py DATA/ifeval/responses.jsonl

Prints {"id": ..., "followed": [...]} for each row. The summary goes to standard error.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from rulewright import check
from rulewright import checks as c

FIXED_ANSWERS = ["My answer is yes.", "My answer is no.", "My answer is maybe."]


def bound(relation, count):
    return {"minimum": count} if relation == "at least" else {"maximum": count - 1}


def exactly(count):
    return {"minimum": count, "maximum": count}


def postscript(marker):
    return "(?i)" + r"\.\s?".join(map(re.escape, marker.strip().split(".")))


# Each takes the rule's id and the instruction's own arguments.
INSTRUCTIONS = {
    "change_case:capital_word_frequency": lambda id, capital_relation, capital_frequency: c.regex_count(
        id, r"\b\p{Lu}[\p{Lu}\d]*(?:-[\p{Lu}\d]+)*\b", **bound(capital_relation, capital_frequency)
    ),
    "change_case:english_capital": lambda id: [c.letter_case(id, "upper"), c.language(f"{id}.language", "en")],
    "change_case:english_lowercase": lambda id: [c.letter_case(id, "lower"), c.language(f"{id}.language", "en")],
    "combination:repeat_prompt": lambda id, prompt_to_repeat: c.starts_with(id, prompt_to_repeat),
    "combination:two_responses": lambda id: c.paragraph_count(id, separator="******", distinct=True, **exactly(2)),
    "detectable_content:number_placeholders": lambda id, num_placeholders: c.markdown(
        id, "placeholder", minimum=num_placeholders
    ),
    "detectable_content:postscript": lambda id, postscript_marker: c.regex(id, postscript(postscript_marker)),
    "detectable_format:constrained_response": lambda id: c.required_terms(id, FIXED_ANSWERS, need="any"),
    "detectable_format:json_format": c.valid_json,
    "detectable_format:multiple_sections": lambda id, section_spliter, num_sections: c.markdown(
        id, "section", label=section_spliter.strip(), minimum=num_sections
    ),
    "detectable_format:number_bullet_lists": lambda id, num_bullets: c.markdown(id, "bullet", **exactly(num_bullets)),
    "detectable_format:number_highlighted_sections": lambda id, num_highlights: c.markdown(
        id, "highlight", minimum=num_highlights
    ),
    "detectable_format:title": lambda id: c.regex(id, r"<<[^\n]*[^\s<>][^\n]*>>", hint="Add a title like <<Title>>."),
    "keywords:existence": lambda id, keywords: c.required_terms(id, keywords, match="substring"),
    "keywords:forbidden_words": lambda id, forbidden_words: c.forbidden_terms(id, forbidden_words, match="exact"),
    "keywords:frequency": lambda id, keyword, relation, frequency: c.term_count(
        id, keyword, match="substring", **bound(relation, frequency)
    ),
    "keywords:letter_frequency": lambda id, letter, let_relation, let_frequency: c.character_count(
        id, only=letter, **bound(let_relation, let_frequency)
    ),
    "language:response_language": lambda id, language: c.language(id, language),
    "length_constraints:nth_paragraph_first_word": lambda id, first_word, num_paragraphs, nth_paragraph: [
        c.starts_with(id, [first_word, f'"{first_word}'], paragraph=nth_paragraph),
        c.paragraph_count(f"{id}.count", **exactly(num_paragraphs)),
    ],
    "length_constraints:number_paragraphs": lambda id, num_paragraphs: c.paragraph_count(
        id, separator="***", **exactly(num_paragraphs)
    ),
    "length_constraints:number_sentences": lambda id, relation, num_sentences: c.sentence_count(
        id, **bound(relation, num_sentences)
    ),
    "length_constraints:number_words": lambda id, relation, num_words: c.word_count(id, **bound(relation, num_words)),
    "punctuation:no_comma": lambda id: c.forbidden_terms(id, ",", hint="Use no commas at all."),
    "startend:end_checker": lambda id, end_phrase: c.ends_with(id, [end_phrase, f'{end_phrase.strip()}"']),
    "startend:quotation": lambda id: [c.starts_with(id, '"'), c.ends_with(f"{id}.end", '"')],
}


def rules_for(row):
    """A list of rules for each instruction of a row."""
    for number, (name, arguments) in enumerate(zip(row["instruction_ids"], row["kwargs"], strict=True), 1):
        given = {key: value for key, value in arguments.items() if value is not None}
        rules = INSTRUCTIONS[name](f"{number}.{name.partition(':')[2]}", **given)
        yield rules if isinstance(rules, list) else [rules]


def follows(response, rules):
    # IFEval accepts a code fence around JSON, but no words around that.
    fenced = response.strip().startswith("```") and response.strip().endswith("```")
    return check(response, rules, unwrap=fenced).passed


def read_rows(path):
    with Path(path).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def main(path):
    compared, stricter, looser = Counter(), Counter(), Counter()
    for row in read_rows(path):
        followed = [follows(row["response"], rules) for rules in rules_for(row)]
        print(json.dumps({"id": row["id"], "followed": followed}))
        for name, ours, theirs in zip(row["instruction_ids"], followed, row.get("strict") or (), strict=False):
            compared[name] += theirs is not None
            stricter[name] += theirs is True and not ours
            looser[name] += theirs is False and ours
    if total := compared.total():
        agreed = total - stricter.total() - looser.total()
        print(f"Agreed on {agreed} of {total} instructions ({agreed / total:.1%}).", file=sys.stderr)
        for name in sorted(stricter + looser):
            print(f"  {name}: {stricter[name]} stricter, {looser[name]} looser, of {compared[name]}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
