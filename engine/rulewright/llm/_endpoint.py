"""Where a model is served: the address, the key that belongs to it, and the wording of its errors."""

import math
import os
from typing import Any
from urllib.parse import urlsplit

from rulewright._core.errors import RulewrightError, import_extra
from rulewright.llm._chunks import ReportedError
from rulewright.llm._error_bodies import reason_in
from rulewright.security._credentials import resolve

_OPENAI = "https://api.openai.com/v1"
_LONGEST_REASON = 400
_HINTS = {
    404: "Check the model's name, and that the base URL ends where the server's API begins, usually in /v1.",
    429: "Wait, or raise max_retries.",
}


class ModelError(RulewrightError):
    """The server could not be reached, reported an error or sent no reply. `status` is the HTTP error, if any."""

    status: int | None = None


class Endpoint:
    """It holds a reference and never the key, which is looked up for each request."""

    def __init__(self, base_url: str | None, api_key_ref: str | None, timeout: float, max_retries: int) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise RulewrightError(f"timeout must be a positive number, not {timeout!r}.", code="model.option")
        if type(max_retries) is not int or max_retries < 0:
            raise RulewrightError(f"max_retries must be 0 or more, not {max_retries!r}.", code="model.option")
        self._is_default = base_url is None
        self.url = _checked(os.environ.get("OPENAI_BASE_URL") or _OPENAI if base_url is None else base_url)
        if api_key_ref is None and self._is_default and (self.url == _OPENAI or os.environ.get("OPENAI_API_KEY")):
            api_key_ref = "env:OPENAI_API_KEY"
        self._reference = api_key_ref
        self._timeout = timeout
        self._max_retries = max_retries
        self._key()
        import_extra("openai", "llm")

    def client_options(self) -> dict[str, Any]:
        # Given no key, the SDK would take OPENAI_API_KEY. This stand-in is kept out of the request below.
        key = self._key() or "unused"
        return {"base_url": self.url, "api_key": key, "timeout": self._timeout, "max_retries": self._max_retries}

    def request_options(self) -> Any:
        import openai

        headers: dict[str, Any] = {}
        if not self._is_default:  # The SDK takes these from the environment, where they are meant for another server.
            ambient = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n")]
            names = ["OpenAI-Organization", "OpenAI-Project", *filter(None, ambient)]
            headers = {name: openai.omit for name in names if name.lower() != "authorization"}
        key = self._key()
        headers["Authorization"] = f"Bearer {key}" if key else openai.omit
        return {"headers": headers, "follow_redirects": False}

    def error(self, cause: Exception) -> ModelError:
        """What the SDK raised, as an error that says what to do and cannot hold the key."""
        import openai

        if isinstance(cause, openai.APITimeoutError):
            message = f"The server did not answer within {self._timeout:g} s."
            return ModelError(message, code="model.timeout", where=self.url, hint="Raise the timeout.")
        if isinstance(cause, openai.APIConnectionError):
            message = f"Cannot reach the server: {self._reason(str(cause.__cause__ or '') or 'no connection')}"
            hint = "Check the base URL, and that the server is running."
            return ModelError(message, code="model.unreachable", where=self.url, hint=hint)
        if is_reported(cause):
            message = f"The server sent no chat reply, but an error: {self._reason(getattr(cause, 'body', None))}"
            return ModelError(message, code="model.reply", where=self.url)
        if not isinstance(cause, openai.APIStatusError):
            return self.no_reply(getattr(cause, "body", None) or str(cause))
        status = cause.status_code
        message = f"The server answered {status}: {self._reason(cause.body)}"
        error = ModelError(message, code="model.http", where=self.url, hint=self._hint(status))
        error.status = status
        return error

    def interrupted(self, cause: Exception) -> ModelError:
        message = f"The server ended its reply with an error: {self._reason(getattr(cause, 'body', None))}"
        return ModelError(message, code="model.reply", where=self.url)

    def no_reply(self, body: object) -> ModelError:
        message = f"The server sent no chat reply: {self._reason(body)}"
        return ModelError(message, code="model.reply", where=self.url, hint=_HINTS[404])

    def _hint(self, status: int) -> str | None:
        if status in (401, 403):
            unsent = "No key was sent. Name one with api_key_ref (--api-key-ref), as env:NAME."
            return f"Check the key in {self._reference}." if self._reference else unsent
        return "Redirects are not followed: use the final address." if 300 <= status < 400 else _HINTS.get(status)

    def _reason(self, body: object) -> str:
        text = reason_in(body) or "no reason given"
        if key := self._key():
            text = text.replace(key, "[key]")
        return " ".join(text[:_LONGEST_REASON].split()).rstrip(".") + "."

    def _key(self) -> str | None:
        return None if self._reference is None else resolve(self._reference)


def is_reported(cause: Exception) -> bool:
    """The server itself told of an error after answering 200. For some, the SDK raises its plain base class."""
    import openai

    return isinstance(cause, ReportedError) or type(cause) is openai.APIError


def _checked(url: str) -> str:
    """The errors do not repeat the address, which may hold a key."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except (ValueError, TypeError, AttributeError):
        valid = False
    if not valid:
        hint = "Write it like http://127.0.0.1:8080/v1."
        raise RulewrightError("The base URL is not an http or https address.", code="model.url", hint=hint)
    if "@" in parts.netloc or parts.query or parts.fragment:
        hint = "Pass a key as api_key_ref, so that it stays out of results and errors."
        raise RulewrightError("The base URL holds a user name or a query.", code="model.url", hint=hint)
    return url.strip().rstrip("/").removesuffix("/chat/completions")
