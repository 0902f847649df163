"""A scripted stand-in for the Anthropic, OpenAI and Gemini APIs: model_server.py PORT STEPS LOG COMMAND...

It serves on loopback while COMMAND runs, and exits as that does. STEPS is a JSON list of [tool, arguments]. A request
that offers tools gets the next step; the others, and those after the last step, get text. LOG gets a line per request.
"""

import json
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "All done."
Step = tuple[str, dict] | None


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic_messages(step: Step) -> Iterator[dict]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    if step:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(step: Step) -> Iterator[dict]:
    response = {"id": new_id("resp"), "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    if step:
        item = {"type": "function_call", "call_id": new_id("call"), "name": step[0], "arguments": json.dumps(step[1])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response}


def gemini_content(step: Step) -> Iterator[dict]:
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": ANSWER}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }


APIS = {"/messages": anthropic_messages, "/responses": openai_responses, ":streamGenerateContent": gemini_content}


class Handler(BaseHTTPRequestHandler):
    steps: Iterator[Step]
    requests: list[dict] = []

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers["Content-Length"]))
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if not api:
            self.send_error(404)
            return
        body = json.loads(text)
        self.requests.append({"headers": dict(self.headers), "body": body})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(next(self.steps, None) if body.get("tools") else None):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        """Standard error is the command's."""


def main(port: str, steps: str, log: str, *command: str) -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("model_server.py: this network namespace has more than loopback")
    Handler.steps = iter(json.loads(steps))
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    status = subprocess.run(command).returncode
    with open(log, "w") as file:
        file.writelines(json.dumps(request) + "\n" for request in Handler.requests)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
