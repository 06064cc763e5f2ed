"""Which of a stream's text may be shown, free of I/O. `guard_stream` and the verify loop both use it."""

from collections.abc import Iterable
from typing import Literal

from rulewright._core.errors import RulewrightError
from rulewright._core.result import Result
from rulewright._core.rule import Rubric, Rule
from rulewright._core.verdict import Verdict
from rulewright._core.watch import Ceiling, Watch, Window
from rulewright._runtime.review import Review
from rulewright._runtime.rule_runner import result_of, skipped
from rulewright._runtime.stream_lanes import CeilingLane, Hit, Lane, WindowLane

Late = Literal["hold", "report"]
Watches = dict[str, Watch]

_NOT_RUN = "Not decided, because the stream was cut."


def watches_of(rubric: Rubric, late: Late = "hold") -> Watches:
    watches = {rule.id: _watch_of(rule, rubric) for rule in rubric.rules}
    return {id: "end" if watch == "hold" and late == "report" else watch for id, watch in watches.items()}


def _watch_of(rule: Rule, rubric: Rubric) -> Watch:
    if rule.severity != "error":
        return "end"
    if not rule.decides_at_end and not rule.check.about_calls:
        # No text can break a rule on a tool, but where no other rule blocks, the verdict may well be undecided.
        return "end" if any(each.reads_reply and each.severity == "error" for each in rubric.rules) else "hold"
    watch = rule.check.watch()
    if not isinstance(watch, Window | Ceiling) and watch not in ("end", "hold"):
        message = f'watch() must return a Reach, "end" or "hold", not {watch!r}.'
        raise RulewrightError(message, code="check.watch", where=f'rule "{rule.id}"')
    reads_all = rule.at is None and rule.scope in (None, "reply")
    always_runs = rule.when is None and rule.id not in rubric.needs
    return watch if watch == "end" or (reads_all and always_runs) else "hold"


class Filter:
    """Observes: all text is shown as it comes."""

    cut: Verdict | None = None
    """The verdict of the first decisive failure, after which nothing more is to be fed."""
    withheld = False

    def feed(self, chunk: str) -> str:
        """The text that may now be shown."""
        return chunk

    def flush(self) -> str:
        """The source has ended: catch up on text that was put off. This can still cut."""
        return ""

    def finish(self, verdict: Verdict) -> str:
        """The rest of the text that may be shown, given the verdict on all of it."""
        return ""


class _Following(Filter):
    def __init__(self, review: Review, watches: Watches) -> None:
        self._review = review
        self._rubric = review.rubric
        self._holds = "hold" in watches.values()
        self._hits: list[Hit] = []
        self._lanes: list[Lane] = []
        for rule in self._rubric.rules:
            if isinstance(watch := watches.get(rule.id), Window):
                self._lanes.append(WindowLane(watch, rule, review, self._hits))
            elif isinstance(watch, Ceiling):
                self._lanes.append(CeilingLane(watch, rule, review, self._hits))
        self._slowest: Lane | None = None
        self._taken: list[str] = []
        self._waiting: list[str] = []
        self._size = self._at = 0

    def feed(self, chunk: str) -> str:
        self._waiting.append(chunk)
        settled = self._size = size = self._size + len(chunk)
        slowest = self._slowest
        if slowest is not None:
            before = slowest.settled
            settled = slowest.feed(chunk, size)
            if settled == before:  # Nothing can be released, so the others need not look yet.
                for lane in self._lanes:
                    if lane is not slowest:
                        lane.unread.append(chunk)
                return ""
        for lane in self._lanes:
            if lane is not slowest and (reached := lane.feed(chunk, size)) < settled:
                settled = reached
                self._slowest = lane
        return self._release(settled)

    def flush(self) -> str:
        return self._release(min((lane.feed("", self._size, last=True) for lane in self._lanes), default=self._size))

    def _release(self, settled: int) -> str:
        raise NotImplementedError

    def _take(self, end: int) -> str:
        """Move on to offset `end`, and return the text that was passed."""
        if end <= self._at:
            return ""
        text = "".join(self._waiting)
        length = end - self._at
        self._waiting = [text[length:]]
        self._at = end
        self._taken.append(text := text[:length])
        return text

    def _blocking(self, verdict: Verdict, kind: type[Lane]) -> list[Result]:
        ids = {lane.rule.id for lane in self._lanes if isinstance(lane, kind)}
        return [result for result in verdict.results if result.blocks and result.rule_id in ids]


class Cutter(_Following):
    """Shows the text up to the first finding of a blocking rule."""

    def _release(self, settled: int) -> str:
        if not self._hits or (first := min(hit.start for hit in self._hits)) >= settled:
            return "" if self._holds else self._take(settled)
        # Waiting until every rule is past it makes this the first finding, wherever the chunks were cut.
        shown = "" if self._holds else self._take(first)
        self.cut = self._verdict(first)
        self.withheld = True
        return shown

    def _verdict(self, first: int) -> Verdict:
        hits = [hit for hit in self._hits if hit.start == first]
        text = "".join(self._taken + self._waiting)[: max(hit.end for hit in hits)]
        results = []
        for rule in self._rubric.rules:
            findings = [hit.finding for hit in hits if hit.rule_id == rule.id]
            results.append(
                result_of(rule, "fail", findings) if findings else skipped(rule, "blocked", _NOT_RUN, "blocked")
            )
        return self._review.settled(text, results)

    def finish(self, verdict: Verdict) -> str:
        if self._holds:
            self.withheld = not verdict.passed
            return "" if self.withheld else verdict.output
        stops = [self._size, *(hit.start for hit in self._hits)]
        for result in self._blocking(verdict, WindowLane):
            stops += [span[0] if span else 0 for span in _spans([result])]
        if self._blocking(verdict, CeilingLane):
            stops += [lane.settled for lane in self._lanes if isinstance(lane, CeilingLane)]
        self.withheld = min(stops) < self._size
        return self._take(min(stops))


class Masker(_Following):
    """Puts `mask` in the place of each finding. Findings that overlap share one."""

    def __init__(self, review: Review, watches: Watches, mask: str) -> None:
        super().__init__(review, {id: each for id, each in watches.items() if not isinstance(each, Ceiling)})
        self._mask = mask
        self._guarding = {id for id, watch in watches.items() if watch != "end"}
        self._masked_to = 0

    def _release(self, settled: int) -> str:
        if self._holds or settled <= self._at:
            return ""
        spans = [(hit.start, hit.end) for hit in self._hits if hit.start < settled]
        self._hits[:] = [hit for hit in self._hits if hit.start >= settled]
        return self._masked(settled, spans)

    def finish(self, verdict: Verdict) -> str:
        if not all(_spans(self._blocking(verdict, WindowLane))):
            self.withheld = True  # There is no telling what to mask.
            return ""
        spans = _spans(result for result in verdict.results if result.blocks and result.rule_id in self._guarding)
        return self._masked(self._size, [span for span in spans if span and span[0] >= self._at])

    def _masked(self, end: int, spans: list[tuple[int, int]]) -> str:
        base = self._at
        text = self._take(end)
        pieces = []
        at = max(base, self._masked_to)
        for start, stop in sorted(spans):
            if start >= at:
                pieces += [text[at - base : start - base], self._mask]
            self._masked_to = at = max(at, stop)
        return "".join(pieces) + text[at - base :]


class Redactor(Filter):
    """Masks findings, and guards the masked text in turn: a mask can complete a finding, or be one."""

    def __init__(self, review: Review, watches: Watches, mask: str) -> None:
        self._masker = Masker(review, watches, mask)
        self._cutter = Cutter(review, watches)
        self._check = review.reply
        self._masked: list[str] = []
        self.recheck: Verdict | None = None

    def feed(self, chunk: str) -> str:
        return self._pass_on(self._masker.feed(chunk))

    def flush(self) -> str:
        return self._pass_on(self._masker.flush(), last=True)

    def finish(self, verdict: Verdict) -> str:
        shown = self._pass_on(self._masker.finish(verdict), last=True)
        if self.cut is not None:
            return shown
        if self._masker.withheld:
            self.withheld = True
            self.recheck = verdict
            return shown
        text = "".join(self._masked)
        faults = verdict.results[: -len(verdict.rubric.rules)]
        artifacts = verdict.subject.artifacts
        self.recheck = verdict if text == verdict.output else self._check(text, artifacts=artifacts, faults=faults)
        shown += self._cutter.finish(self.recheck)
        self.withheld = self._cutter.withheld
        return shown

    def _pass_on(self, masked: str, *, last: bool = False) -> str:
        self._masked.append(masked)
        shown = self._cutter.feed(masked) if masked else ""
        if last and self._cutter.cut is None:
            shown += self._cutter.flush()
        self.cut = self.recheck = self._cutter.cut
        self.withheld = self._cutter.withheld
        return shown


def _spans(results: Iterable[Result]) -> list[tuple[int, int] | None]:
    """Where the findings stand in the reply: None for one that has no place, and nothing for one in a file."""
    return [finding.span for result in results for finding in result.findings if finding.where is None]
