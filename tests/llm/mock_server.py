"""A scripted OpenAI-compatible server on loopback.

    with MockServer("Hello.", Reply(tool_calls=[("refund", {"amount": 5})]), Failure(429)) as server:
        LLM("mock", base_url=server.url).chat("Hi")
        server.requests[0]["messages"]

Each request takes the next item of the script: a string, a dict (sent as JSON text), a Reply, a Failure, a Raw, or a
function from the request's body to one of these. `server.default` answers once the script has run out.
"""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Reply:
    """A model's turn, sent whole or in pieces of `size` characters, as the request asks."""

    content: str = ""
    tool_calls: Any = ()
    """Pairs of a name and its arguments: a dict, or the exact text."""
    reasoning: str = ""
    refusal: str | None = None
    finish_reason: str | None = None
    usage: tuple[int, int] | None = (10, 5)
    size: int = 4

    def whole(self):
        message = {"role": "assistant", "content": self.content or None, "refusal": self.refusal}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = self._calls()
        choice = {"index": 0, "message": message, "finish_reason": self._finish()}
        return {**_envelope("chat.completion"), "choices": [choice], "usage": self._usage()}

    def chunks(self, with_usage):
        yield chunk({"role": "assistant", "content": ""})
        for key, text in [("reasoning_content", self.reasoning), ("content", self.content), ("refusal", self.refusal)]:
            yield from (chunk({key: piece}) for piece in self._pieces(text or ""))
        for index, call in enumerate(self._calls()):
            yield chunk({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
            for piece in self._pieces(call["function"]["arguments"]):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield chunk({}, self._finish())
        if with_usage and self.usage:
            yield {**chunk({}), "choices": [], "usage": self._usage()}

    def _pieces(self, text):
        return [text[at : at + self.size] for at in range(0, len(text), self.size)]

    def _calls(self):
        return [
            {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
            for number, (name, arguments) in enumerate(self.tool_calls, 1)
        ]

    def _finish(self):
        return self.finish_reason or ("tool_calls" if self.tool_calls else "stop")

    def _usage(self):
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        return self.usage and dict(zip(names, (*self.usage, sum(self.usage)), strict=True))


@dataclass
class Failure:
    status: int
    message: str = "Something went wrong"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Raw:
    """An exact `body`, or an exact stream of `chunks`, which may be endless. `drop` then breaks the connection."""

    body: Any = None
    chunks: Any = None
    drop: bool = False
    content_type: str = "application/json"


def chunk(delta, finish_reason=None, **more):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    return {**_envelope("chat.completion.chunk"), "choices": choices, **more}


class MockServer:
    def __init__(self, *script, default=None):
        self.script = list(script)
        self.default = default or Failure(418, "The mock's script has run out")
        self.requests = []
        """The body of each request."""
        self.headers = []
        self.hung_up = threading.Event()
        """Set when a client closes a stream before its end."""
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    def will(self, *script):
        self.script += script
        return self

    def answer(self, body):
        item = self.script.pop(0) if self.script else self.default
        item = item(body) if callable(item) else item
        return item if isinstance(item, Reply | Failure | Raw) else Reply(_text(item))


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock = self.server.mock
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.requests.append(body)
        mock.headers.append({name.lower(): value for name, value in self.headers.items()})
        item = mock.answer(body) if self.path == "/v1/chat/completions" else Failure(404, "Not found")
        try:
            if isinstance(item, Failure):
                self._send(item.status, {"error": {"message": item.message}}, "application/json", item.headers)
            elif isinstance(item, Raw) and item.chunks is not None:
                self._stream(item.chunks, item.drop)
            elif isinstance(item, Raw):
                self._send(200, item.body, item.content_type, {})
            elif body.get("stream"):
                self._stream(item.chunks(body.get("stream_options", {}).get("include_usage")), False)
            else:
                self._send(200, item.whole(), "application/json", {})
        except OSError:
            mock.hung_up.set()

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, status, body, content_type, headers):
        data = _text(body).encode()
        self._begin(status, {"Content-Type": content_type, "Content-Length": str(len(data)), **headers})
        self.wfile.write(data)

    def _stream(self, chunks, drop):
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for each in chunks:
            self._event(_text(each))
        if drop:
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self._event("[DONE]", b"0\r\n\r\n")

    def _event(self, text, after=b""):
        data = f"data: {text}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n%s" % (len(data), data, after))

    def log_message(self, *arguments):
        pass


def _envelope(kind):
    return {"id": "chatcmpl-mock", "object": kind, "created": 0, "model": "mock"}


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)
