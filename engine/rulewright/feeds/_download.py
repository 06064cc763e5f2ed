"""One conditional GET, bounded in time and size, that never leaves the feed's origin."""

import threading
from concurrent.futures import Future
from contextlib import closing

from rulewright._core.errors import RulewrightError
from rulewright._core.http import HttpAnswer, HttpClient, HttpFailure, HttpRequest, is_same_origin
from rulewright._core.limits import limit
from rulewright.feeds._document import too_large
from rulewright.security import _credentials as credentials

Download = tuple[bytes | None, str | None]
"""The body, or None if the server says that it has not changed; and the ETag."""


def download(url: str, token: str | None, etag: str | None, timeout: float) -> Download:
    headers = {"Accept": "application/json", "Cache-Control": "no-cache"}
    if etag:
        headers["If-None-Match"] = etag
    secret = token and credentials.resolve(token)
    request = HttpRequest(
        url=url,
        most=limit("feed_bytes"),
        timeout=timeout,
        seconds=timeout,
        headers=headers,
        authorization=secret and f"Bearer {secret}",
    )
    try:
        answer = _in_time(request)
    except HttpFailure as failure:
        raise _error(failure, timeout) from None
    if answer.status == 304 and etag:
        return None, etag
    if answer.status != 200:
        hint = "Check the feed's token." if answer.status in (401, 403) else None
        raise _unreachable(f"The server answered with HTTP {answer.status}.", hint)
    etag = answer.headers.get("etag", "")
    return answer.body, etag if etag and etag.isascii() and len(etag) < 1000 else None


def _in_time(request: HttpRequest) -> HttpAnswer:
    """A check is waiting. The library's timeouts are for each read, so they bound neither a name lookup nor a drip."""
    answer: Future[HttpAnswer] = Future()

    def work() -> None:
        try:
            with closing(HttpClient(may_follow=is_same_origin)) as client:
                answer.set_result(client.send(request))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, name="rulewright-feed", daemon=True).start()
    try:
        return answer.result(request.seconds)
    except TimeoutError:
        raise HttpFailure("slow") from None


def _error(failure: HttpFailure, timeout: float) -> RulewrightError:
    match failure.cause:
        case "size":
            return too_large()
        case "redirect":
            hint = "Declare the URL that it leads to."
            return RulewrightError(f"The server redirects {failure}.", code="feed.redirect", hint=hint)
        case "slow":
            return _unreachable(f"It did not arrive within {timeout:g} s.")
        case "cut-off":
            return _unreachable("The server's answer was cut off or garbled.")
    return _unreachable(f"It cannot be reached: {failure}.")


def _unreachable(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="feed.unreachable", hint=hint)
