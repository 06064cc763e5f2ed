"""Text and JSON workloads for speed.py, on varied replies. Every second one has non-ASCII punctuation."""

import json
import random
from functools import partial

from workload import Workload, part

SENTENCES = (
    "Thanks for your patience while we looked into order {n}.",
    "We're sorry that the {thing} arrived late - that isn't the service we aim for.",
    "A replacement {thing} leaves our warehouse on {day} and should reach you within {k} working days.",
    'You\'ll find the return label under "Your orders" in your account.',
    "The difference of ${k}.99 goes back to your original payment method.",
    "If the {thing} doesn't work after a reset, tell us and we'll arrange a collection.",
    "Our team is available from 9:00 to 17:30, Monday to Friday.",
    "Please keep the packaging until the courier has confirmed the pickup.",
    "I've added a note to your case, so you won't need to explain it again.",
    "The warranty on your {thing} runs until 2027-0{k}-15, and this repair doesn't shorten it.",
)
THINGS = ("kettle", "monitor", "jacket", "router", "bookcase", "headset", "blender")
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
TYPOGRAPHY = str.maketrans({"'": "’", '"': "”"})
LINE = {
    "type": "object",
    "required": ["sku", "name", "quantity", "price"],
    "additionalProperties": False,
    "properties": {
        "sku": {"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"},
        "name": {"type": "string", "maxLength": 120},
        "quantity": {"type": "integer", "minimum": 1},
        "price": {"type": "number", "minimum": 0},
    },
}
ORDER = {
    "type": "object",
    "required": ["status", "note", "lines"],
    "properties": {
        "status": {"enum": ["open", "paid", "shipped"]},
        "note": {"type": "string"},
        "lines": {"type": "array", "items": LINE, "minItems": 1},
    },
}


def reply(seed, size):
    rng, text = random.Random(seed), "Here is the timeline for your order."
    while len(text) < size:
        values = {"n": rng.randrange(10**4, 10**6), "k": rng.randint(2, 9), "thing": rng.choice(THINGS)}
        text += rng.choice((" ", " ", " ", "\n\n")) + rng.choice(SENTENCES).format(day=rng.choice(DAYS), **values)
    return text.translate(TYPOGRAPHY).replace(" - ", " — ") if seed % 2 else text


def terms(count):
    """Phrases that begin like the replies' own words but never occur in them."""
    rng = random.Random(count)
    first = ("guaranteed", "free", "lifetime", "instant", "replacement", "original", "warranty", "payment", "legal")
    words = ("".join(rng.choices("abcdefghiklmnoprstuvw", k=rng.randint(6, 10))) for _ in range(count))
    return [f"{rng.choice(first)} {word}" if index % 2 else word for index, word in enumerate(words)]


def order(seed):
    rng, lines = random.Random(seed), []
    document = {"status": "paid", "note": reply(seed, 200), "lines": lines}
    while len(json.dumps(document)) < 2000:
        sku, price = f"ABC-{rng.randrange(1000, 9999)}", rng.randrange(100, 50_000) / 100
        lines.append({"sku": sku, "name": rng.choice(THINGS), "quantity": rng.randint(1, 9), "price": price})
    return json.dumps(document, ensure_ascii=False)


def passing(tool, rules, texts):
    def call(text):
        assert tool.verify(lambda request: text, "Answer the customer.", rules).passed

    return [partial(call, text) for text in texts]


def support_reply(tool):
    checks, banned = part(tool, "checks"), terms(52)
    rules = tool.rubric(
        "reply",
        checks.word_count("length", minimum=40, maximum=400),
        checks.required_terms("timeline", ["timeline"]),
        checks.required_terms("order", ["order"]),
        checks.forbidden_terms("promises", banned[:2]),
        checks.forbidden_terms("wording", banned[2:]),
        checks.pii_free(),
    )
    return passing(tool, rules, [reply(seed, 1000) for seed in range(300)])


def many_terms(tool):
    rules = tool.rubric("terms", part(tool, "checks").forbidden_terms("banned", terms(1000)))
    return passing(tool, rules, [reply(seed, 10_000) for seed in range(10)])


def json_schema(tool):
    rules = tool.rubric("order", part(tool, "checks").json_schema("shape", ORDER))
    return passing(tool, rules, [order(seed) for seed in range(200)])


WORKLOADS = {
    "reply": Workload("1 KB reply: word count, 2 required and 52 forbidden terms, PII", support_reply),
    "terms": Workload("1,000 forbidden terms, 10 KB", many_terms),
    "json": Workload("JSON Schema, 2 KB", json_schema),
}
