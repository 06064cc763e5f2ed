"""A log of receipts in which each names the one before it, so that a missing one shows."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath
from rulewright._runtime.decision import Decision
from rulewright.receipts import _storage as storage
from rulewright.receipts._maker import describe, seal
from rulewright.receipts._record import ChainLink, Receipt

if TYPE_CHECKING:
    from rulewright.security._keys import KeySource


class _End(msgspec.Struct):
    chain: ChainLink
    fingerprint: str


class ReceiptChain:
    """A session's observer that writes a receipt for each decision. Sessions and processes can share one file.

    Args:
        path: The JSON Lines log. A new file begins a new chain.
        key: A private key's PEM file or text; by default `RULEWRIGHT_SIGNING_KEY`. Unsigned, the chain shows only
            accidents, since anyone could write it again.
        include_content: Keep the arguments, the history and the findings' messages in each receipt.

    Example:
        from rulewright.receipts import ReceiptChain

        observer = ReceiptChain("decisions.jsonl", key="acme.pem")  # Give it to a session as an observer.
    """

    def __init__(self, path: FilePath, *, key: "KeySource" = None, include_content: bool = False) -> None:
        from rulewright.security._keys import given_key

        self.path = Path(path).absolute()
        self.last: str | None = None
        """The fingerprint of the latest receipt that this object wrote. Kept elsewhere, it shows a log cut short."""
        self._signing = given_key(key)
        self._include_content = include_content

    def __call__(self, decision: Decision) -> Receipt:
        document = describe(decision, self._include_content)
        made: list[Receipt] = []

        def line_after(previous: bytes) -> bytes:
            made.append(seal(document | {"chain": self._link_after(previous)}, self._signing))
            self.last = made[0].fingerprint
            return msgspec.json.encode(made[0]) + b"\n"

        storage.append(self.path, line_after, 0o600 if self._include_content else 0o644)
        return made[0]

    def _link_after(self, line: bytes) -> dict[str, object]:
        if not line.strip():
            return {"number": 1, "previous": None}
        try:
            end = msgspec.json.decode(line, type=_End)
        except msgspec.DecodeError:
            message = "Its last line is no receipt of a chain."
            hint = "Give the chain a file of its own."
            raise RulewrightError(message, code="receipt.chain", where=str(self.path), hint=hint) from None
        return {"number": end.chain.number + 1, "previous": end.fingerprint}
