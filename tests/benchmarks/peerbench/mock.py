"""A scripted model server on loopback: OpenAI chat completions and Responses, over SSE."""

import itertools
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count(1)
now = time.monotonic


@dataclass
class Reply:
    """One model answer: text, or a tool call (`args` as a str means a free-form tool)."""

    text: str = ""
    tool: str | None = None
    args: dict | str | None = None
    rate: float = 0  # 4-character chunks a second; 0 sends the text in one piece
    requested: float | None = None  # when the request that took this reply arrived
    last_chunk: float | None = None  # when its last piece of content was sent
    request: bytes = b""
    done: threading.Event = field(default_factory=threading.Event)

    def chunks(self) -> Iterator[str]:
        step = 4 if self.rate else max(len(self.text), 1)
        start = now()
        for n, i in enumerate(range(0, len(self.text), step)):
            if self.rate:
                time.sleep(max(0, start + n / self.rate - now()))
            self.last_chunk = now()
            yield self.text[i : i + step]


def chat_events(reply: Reply) -> Iterator[dict | str]:
    n = next(_ids)
    base = {"id": f"c{n}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}

    def delta(body: dict, finish: str | None = None) -> dict:
        return {**base, "choices": [{"index": 0, "delta": body, "finish_reason": finish}]}

    yield delta({"role": "assistant", "content": ""})
    for piece in reply.chunks():
        yield delta({"content": piece})
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.args)}
        call = {"index": 0, "id": f"call{n:05}", "type": "function", "function": function}
        reply.last_chunk = now()
        yield delta({"tool_calls": [call]})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield {**delta({}, "tool_calls" if reply.tool else "stop"), "usage": usage}
    yield "[DONE]"


def responses_events(reply: Reply) -> Iterator[dict]:
    n = next(_ids)
    yield {"type": "response.created", "response": {"id": f"resp_{n}"}}
    if reply.tool:
        item = {"id": f"fc_{n}", "call_id": f"call_{n}", "name": reply.tool}
        if isinstance(reply.args, str):
            item |= {"type": "custom_tool_call", "input": reply.args}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.args)}
        reply.last_chunk = now()
    else:
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        for piece in reply.chunks():
            yield {"type": "response.output_text.delta", "delta": piece, **where}
        item = {**item, "content": [{"type": "output_text", "text": reply.text}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {"id": f"resp_{n}", "usage": usage}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Mock"

    def log_message(self, *args: object) -> None:
        pass

    def send_json(self, body: dict, status: int = 200) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        self.send_json({"error": {"message": "not served by the mock"}}, 404)

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        arrived = now()
        reply = self.server.take(raw)
        reply.requested, reply.request = arrived, raw
        if b'"stream":true' not in raw and b'"stream": true' not in raw:
            message = {"role": "assistant", "content": reply.text}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            self.send_json({"id": "c0", "model": "mock", "choices": [choice], "usage": usage})
        else:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            events = responses_events if self.path.endswith("/responses") else chat_events
            for event in events(reply):
                text = event if isinstance(event, str) else json.dumps(event)
                data = f"data: {text}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")
        reply.done.set()


class Mock(ThreadingHTTPServer):
    """Agent-loop requests take replies from the queue; side requests (titles...) get a stub."""

    daemon_threads = True

    def __init__(self, port: int, is_main: Callable[[bytes], bool]) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.is_main = is_main
        self.queue: deque[Reply] = deque()
        self.log: list[tuple[bool, bytes]] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def take(self, raw: bytes) -> Reply:
        main = self.is_main(raw)
        self.log.append((main, raw))
        return self.queue.popleft() if main and self.queue else Reply("Fine.")

    def handle_error(self, request: object, client_address: object) -> None:
        pass  # peers drop their connections when they are stopped

    def __exit__(self, *exc: object) -> None:
        self.shutdown()
        self.server_close()
