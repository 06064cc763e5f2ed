"""The receipt format. The published schema is generated from these records."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec

from rulewright._core.files import write_atomically
from rulewright._core.parameters import Count, Text
from rulewright._core.result import ResultRecord
from rulewright._core.run import StopReason
from rulewright.packs._records import Record
from rulewright.receipts import _storage as storage

FORMAT: Final = "rulewright.receipt"
VERSION: Final = 2

Kind = Literal["verdict", "run", "gate", "trace", "call", "result"]
Outcome = Literal["pass", "fail", "undecided", "allow", "approval", "deny"]
Part = Literal["params", "input", "context", "output", "trace", "sandbox", "artifacts", "feeds"]

Sha256 = Annotated[str, msgspec.Meta(pattern="^sha256:[0-9a-f]{64}$")]
Salted = Annotated[str, msgspec.Meta(pattern="^hmac-sha256:[0-9a-f]{64}$")]


class PackUsed(Record, frozen=True):
    name: Text
    version: str
    digest: Sha256 | None


class Digests(Record, frozen=True):
    params: Salted | None
    input: Salted | None
    context: Salted | None
    output: Salted | None
    trace: Salted | None
    sandbox: Salted | None
    artifacts: Salted | None
    feeds: Salted | None


class RunRecord(Record, frozen=True):
    stop_reason: StopReason
    attempts: Count
    shipped_iteration: Count | None


class SessionRecord(Record, frozen=True):
    """What a session made of the rules' outcome."""

    id: Text
    tool: Text
    call_id: str | None
    may_run: bool
    shadow: bool
    approval: str | None
    settled_by: str | None


class ChainLink(Record, frozen=True):
    number: Annotated[int, msgspec.Meta(ge=1)]
    previous: Sha256 | None


class Receipt(Record, frozen=True, omit_defaults=True, kw_only=True):
    """Which rules ran on which output, with what result."""

    format: Literal["rulewright.receipt"]
    format_version: Literal[1, 2]
    engine: Text
    kind: Kind
    pack: PackUsed
    clock: Annotated[
        str, msgspec.Meta(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}(\.[0-9]{6})?[+-][0-9:]{5,8}$")
    ]
    outcome: Outcome
    run: RunRecord | None = None
    session: SessionRecord | None = None
    chain: ChainLink | None = None
    results: Annotated[list[ResultRecord], msgspec.Meta(min_length=1)]
    salt: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    digests: Digests
    content: dict[Part, Any] | None = None
    signer: Annotated[str, msgspec.Meta(pattern="^[A-Za-z0-9+/]{43}=$")] | None = None
    fingerprint: Sha256
    signature: str | None = None

    @property
    def passed(self) -> bool:
        return self.outcome in ("pass", "allow")

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return document

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as readable JSON, in place of any file at `path`.

        Args:
            path: The file to write.
        """
        data = msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        write_atomically(Path(path), storage.readable_again(data), mode=self._mode)

    def append_to(self, log: str | os.PathLike[str]) -> None:
        """Add it to a JSON Lines log that other threads and processes may be writing too.

        Args:
            log: The log's file. It is made if it does not exist.
        """
        storage.append(Path(log), msgspec.json.encode(self) + b"\n", self._mode)

    @property
    def _mode(self) -> int:
        """One that holds the conversation is private to its owner."""
        return 0o644 if self.content is None else 0o600


def schema_text() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Receipt)}
    return json.dumps(schema, indent=2)
