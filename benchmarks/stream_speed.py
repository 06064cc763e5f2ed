"""The stream guard's workload for speed.py. Run by itself, it prints how time grows and how much text is held back.

usage: python benchmarks/stream_speed.py
"""

import statistics
import time
from functools import partial

from text_speed import reply, terms
from workload import Workload, part


def chunks_of(text, count):
    return [text[start : start + 4] for start in range(0, 4 * count, 4)]


def prose(seed, count):
    return chunks_of(reply(seed, 4 * count), count)


def usual_rules(tool, count):
    """The word limit is a little above what is in `count` chunks."""
    checks = part(tool, "checks")
    early = {} if hasattr(tool, "guard_stream") else {"timing": "stream"}  # Without it, rubricloop checks no chunk.
    return tool.rubric(
        "stream",
        checks.forbidden_terms("wording", terms(50), **early),
        checks.pii_free(**early),
        checks.word_count("length", minimum=1, maximum=count, **early),
    )


def guard(tool, rules, chunks):
    if hasattr(tool, "guard_stream"):
        stream = tool.guard_stream(chunks, rules)
        assert "".join(stream) == "".join(chunks)
        assert stream.verdict.passed
    else:
        stream = tool.StreamGuard(rules)
        assert not any(map(stream.feed, chunks))
        assert not stream.complete()


def thousand_chunks(tool):
    rules = usual_rules(tool, 1000)
    return [partial(guard, tool, rules, prose(seed, 1000)) for seed in range(2)]


WORKLOADS = {"stream": Workload("1,000 chunks of 4 characters: 50 terms, PII, word limit", thousand_chunks)}


def growth(tool, make_chunks):
    """CPU seconds for 2,000 and for 20,000 chunks: the best of five alternating rounds."""
    short, long = (partial(guard, tool, usual_rules(tool, count), make_chunks(count)) for count in (2000, 20_000))
    # Ten short streams to a round, or the short one's best time would owe more to luck than the long one's.
    rounds = [(statistics.mean(cpu_seconds(short) for _ in range(10)), cpu_seconds(long)) for _ in range(5)]
    return [min(times) for times in zip(*rounds, strict=True)]


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def held_back(tool, rules, chunks):
    """How many characters are waiting each time that the guard asks for another chunk."""
    held, sent, shown = [], 0, 0

    def source():
        nonlocal sent
        for chunk in chunks:
            sent += len(chunk)
            yield chunk
            held.append(sent - shown)

    for piece in tool.guard_stream(source(), rules):
        shown += len(piece)
    return held


def main():
    import rulewright

    texts = {
        "Prose": partial(prose, 0),
        "Prose with curly quotes and dashes": partial(prose, 1),
        "One endless word, all held": lambda count: ["abcd"] * count,
    }
    print("| Text | 2,000 chunks | 20,000 chunks | Ratio |\n| --- | --- | --- | --- |")
    for title, make_chunks in texts.items():
        short, long = growth(rulewright, make_chunks)
        print(f"| {title} | {short * 1e3:.3g} ms | {long * 1e3:.3g} ms | {long / short:.1f} |")
    usual = usual_rules(rulewright, 1000)
    print("\n| Characters held back by | Mean | Median | 99th percentile | Most |\n| --- | --- | --- | --- | --- |")
    for title, rules in zip(("50 terms", "PII", "A word limit", "All three"), (*usual.rules, usual), strict=True):
        held = sorted(each for seed in range(10) for each in held_back(rulewright, rules, prose(seed, 1000)))
        middle, high = held[len(held) // 2], held[len(held) * 99 // 100]
        print(f"| {title} | {statistics.mean(held):.1f} | {middle} | {high} | {held[-1]} |")


if __name__ == "__main__":
    main()
