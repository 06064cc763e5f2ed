"""The context as clauses, and the ones that a clause of the reply is about."""

import heapq
import re
from collections import Counter, defaultdict

from rulewright._core.finding import Abstain
from rulewright._core.subject import Subject
from rulewright.checks._coherence.clauses import Clause, clauses, topic
from rulewright.checks._grounding.sources import GroundingSource, context_source, user_turns
from rulewright.checks._numbers.mentions import plain_reading
from rulewright.checks._numbers.quantities import Quantity, quantities

HEDGE = re.compile(
    r"(?i)\b(?:may|might|could|perhaps|maybe|possibl[ey]|probabl[ey]|(?:un)?likely|seems?|appears?|suggests?|suspect"
    r"|usually|typically|generally|often|sometimes|occasionally|in (?:some|most|many)|tends?|think|believe|guess"
    r"|assum\w+|depend\w*|subject to|discretion\w*|estimated?|expect\w*|preliminary|uncertain|unclear|chance"
    r"|potential\w*|var(?:y|ies)|looks? like|sounds? like|apparently|presumably|infer\w*"
    r"|if|unless|provided that|as long as|pending|should)\b"
)
_MOST_RELATED = 12
_MOST_HOLDERS = 500


class Premises:
    """For `subject.shared_view`."""

    def __init__(self, subject: Subject) -> None:
        texts = GroundingSource([context_source(subject)]).texts
        if not texts:
            raise Abstain("There is no context to compare with.")
        self.texts = texts
        self.clauses = [clause for text in texts for clause in clauses(text.encode(errors="replace").decode())]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, clause in enumerate(self.clauses):
            for term in clause.terms:
                self._holders[term].append(number)
        self.terms = {term for clause in self.clauses for term in clause.terms | clause.condition}
        self.values = {figure.quantity.base for clause in self.clauses for figure in clause.figures}
        question = plain_reading(last_question(subject).encode(errors="replace").decode()).text
        self.asked = topic(question)
        self.asked_figures: list[Quantity] = [each.value for each in quantities(question)][:20]

    def related(self, clause: Clause) -> list[Clause]:
        """Those that share most terms with it, best first."""
        shared = Counter(number for term in clause.terms for number in self._holders.get(term, ())[:_MOST_HOLDERS])
        asked = self.asked
        best = heapq.nlargest(
            _MOST_RELATED, shared, key=lambda at: (shared[at], len(self.clauses[at].terms & asked), -at)
        )
        return [self.clauses[number] for number in best]


def last_question(subject: Subject) -> str:
    return "\n".join(GroundingSource(user_turns(subject.input)[-1:]).texts)


def reply_clauses(subject: Subject) -> list[Clause]:
    """For `subject.view`."""
    return list(clauses(subject.text))
