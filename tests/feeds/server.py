"""A real HTTP server on loopback that publishes a feed, and can be told to misbehave."""

import contextlib
import hashlib
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rulewright import Feed, check, rubric
from rulewright.checks import feed_contains
from rulewright.feeds import sign_feed
from rulewright.security._keys import SigningKey

RATES = {"EUR": 1.1, "GBP": 1.27}


class Publisher:
    def __init__(self, tls=None):
        self.key, self.requests, self.statuses, self.behave = SigningKey(), [], [], None
        self.dead = threading.Event()
        self.publish()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.publisher = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/rates.feed.json"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def publish(self, data=RATES, version=5, hours_ago=0, **options):
        issued_at = datetime.now(UTC) - timedelta(hours=hours_ago)
        self.body = sign_feed(data, version=version, issued_at=issued_at, **{"id": "rates", "key": self.key} | options)
        return self.body

    def feed(self, **options):
        return Feed("rates", self.url, key=self.key.public, **options)

    def die(self):
        if not self.dead.is_set():
            self.dead.set()
            self._server.shutdown()
            self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        publisher = self.server.publisher
        publisher.requests.append(self.headers)
        with contextlib.suppress(OSError):
            (publisher.behave or _Handler.serve)(self)

    def serve(self):
        body = self.server.publisher.body
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        if self.headers["If-None-Match"] == etag:
            self.answer(304)
        else:
            self.answer(200, body, {"ETag": etag})

    def answer(self, status, body=b"", headers=None):
        self.server.publisher.statuses.append(status)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def look_up(feed, currency="EUR"):
    """The rule's status, and the record of the feed."""
    verdict = check(currency, rubric("r", feed_contains("known", "rates"), references=[feed]))
    assert verdict.passed == (verdict.results[0].status == "pass")
    return verdict.results[0].status, verdict.to_dict()["references"][0]


def refusal(feed):
    status, record = look_up(feed)
    assert (status, record["status"]) == ("abstain", "unusable")
    return record["problem"]
