"""A loopback model server for all three APIs. It turns away what the real ones would."""

import contextlib
import json
import socket
import threading
import time
import weakref
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import dialects

PATHS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}


@dataclass
class Say:
    """One scripted reply. A call is `(name, arguments)` or `(name, arguments, id)`; str arguments go as they are."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    status: int = 200  # anything else is an error response, with `text` as its message
    headers: dict = field(default_factory=dict)
    error: dict = field(default_factory=dict)  # further fields of that error
    input_tokens: int | None = None  # None: a quarter of the request's bytes
    cached: int = 0
    usage: bool = True
    finish: str | None = None  # instead of the natural finish reason; "length" works on every API
    cut_after: int | None = None  # end the stream after this many events
    stream_error: bool = False  # end with an error event instead
    delay: float = 0.0  # seconds between events
    hold: threading.Event | None = None  # wait for it before the closing events


@dataclass
class Request:
    api: str
    path: str
    headers: dict
    body: bytes
    json: dict

    @property
    def messages(self):
        return self.json.get("messages") or self.json.get("input")

    @property
    def text(self):
        """Every string in the request, unescaped."""
        return "\n".join(dialects.strings(self.json))

    @property
    def tool_names(self):
        return [tool.get("function", tool)["name"] for tool in self.json.get("tools", ())]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.answer_route(b"")

    def do_POST(self):
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:
            raise ConnectionError("the client was stopped in mid-request")
        if not (api := self.api_here()):
            return self.answer_route(body)
        server = self.server
        request = Request(
            api, self.path, {k.lower(): v for k, v in self.headers.items()}, body, self.parsed(body)
        )
        server.requests.append(request)
        if server.key and f"Bearer {server.key}" != request.headers.get("authorization"):
            return self.fail(401, f"Incorrect API key provided: {request.headers.get('authorization')}")
        try:
            assert request.headers["content-type"] == "application/json", "the body must be JSON"
            dialects.CHECKS[api](request.json)
            for check in server.checks:
                check(request)
        except AssertionError as problem:
            server.rejections.append(str(problem))
            return self.fail(400, str(problem))
        say = server.next_reply(request)
        if say.status != 200:
            return self.fail(say.status, say.text, say.headers, say.error)
        return self.stream(server.edit_events(request, dialects.EVENTS[api](request, say)), say, api)

    def api_here(self):
        return PATHS.get(self.path.partition("?")[0])

    def parsed(self, body):
        return json.loads(body)

    def answer_route(self, body):
        route = self.server.routes.get(self.path.partition("?")[0])
        if route is None:
            return self.fail(404, "no such path")
        return self.send_json(*route(self, body))

    def fail(self, status, message, headers=None, more=None):
        error = {"type": "error", "message": message} | (more or {})
        self.send_json(status, {"type": "error", "error": error}, headers)

    def send_json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events, say, api):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        events = list(events)[: say.cut_after]
        if say.stream_error:
            events[-2:] = [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
        for index, event in enumerate(events):
            if say.hold and index == len(events) - 2:
                say.hold.wait(60)
            time.sleep(say.delay)
            name = "" if api == "chat" else f"event: {event['type']}\n"
            self.chunk(f"{name}data: {json.dumps(event)}\n\n")
        if api == "chat" and say.cut_after is None:
            self.chunk("data: [DONE]\n\n")
        self.chunk("")

    def chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))


class ModelServer(ThreadingHTTPServer):
    """`say` queues replies: a str, a Say, or a function of the Request. `otherwise` answers after them."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[Request] = []
        self.rejections: list[str] = []
        self.key = None
        self.checks = []  # further functions of the Request, which assert
        self.routes = {}  # other paths: a function of (handler, body) that returns (status, JSON)
        self.edit_events = lambda request, events: events
        self.otherwise = Say("Done.")
        self._script = []
        self._connections = weakref.WeakSet()

    def say(self, *replies):
        self._script += replies

    def next_reply(self, request):
        reply = self._script.pop(0) if self._script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        return Say(reply) if isinstance(reply, str) else reply

    def handle_error(self, request, client_address):
        self.rejections.append("the test server itself failed")
        super().handle_error(request, client_address)

    @contextlib.contextmanager
    def stopped(self):
        """Refuses connections, and then listens at the same address again."""
        self.__exit__()
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        yield
        self.socket = socket.create_server(self.server_address)
        self.__enter__()

    def process_request(self, request, client_address):
        self._connections.add(request)
        super().process_request(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def call(name, **arguments):
    """A reply that makes one tool call."""
    return Say(calls=[(name, arguments)])
