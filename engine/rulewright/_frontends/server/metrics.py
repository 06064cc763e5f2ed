"""What Prometheus reads. No label comes from a request, so none can leak or grow without end."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from rulewright._core.verdict import Verdict

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.errors = self._counter("errors", "Requests that got an error.", "code")
        self.reloads = self._counter("reloads", "Reloads of the packs.", "outcome")
        self.seconds = Histogram(
            "rulewright_request_seconds", "The time to answer.", ["route"], buckets=_SECONDS, registry=self.registry
        )
        self._decisions = self._counter("decisions", "What the rules said.", "pack", "about", "decision")
        self._blocks = self._counter("rule_blocks", "Blocking rules that were not met.", "pack", "rule", "status")

    def count(self, about: str, decision: str, verdict: Verdict) -> None:
        pack = verdict.rubric.name
        self._decisions.labels(pack, about, decision).inc()
        for result in verdict.results:
            if result.blocks:
                self._blocks.labels(pack, result.rule_id, result.status).inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"rulewright_{name}_total", meaning, labels, registry=self.registry)
