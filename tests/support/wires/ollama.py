"""Ollama's own chat API."""

import json

from tests.support.replies import words
from tests.support.wires.base import MIDDLE, Wire, require, subschemas


class Ollama(Wire):
    content_type = "application/x-ndjson"

    def check(self, request):
        for tool in request.get("tools", ()):
            for schema in subschemas(tool["function"]["parameters"]):
                children = schema.get("properties", {}).values()
                require(all(isinstance(child, dict) for child in children), "cannot unmarshal bool")
        for message in request["messages"]:
            require(isinstance(message.get("content", ""), str), "cannot unmarshal array: content")
            for image in message.get("images", ()):
                require(not image.startswith("data:"), "illegal base64 data at input byte 4")
            for call in message.get("tool_calls", ()):
                arguments = call["function"]["arguments"]
                require(isinstance(arguments, dict), "cannot unmarshal string: arguments")

    def events(self, reply, request, usage):
        def chunk(**fields):
            message = {"role": "assistant", "content": "", **fields}
            return {"model": request["model"], "message": message, "done": False}

        for word in words(reply.reasoning):
            yield chunk(thinking=word)
        for word in words(reply.text):
            yield chunk(content=word)
        yield MIDDLE
        for call in reply.calls:
            yield chunk(tool_calls=[{"function": {"name": call.name, "arguments": call.arguments}}])
        # Ollama cuts a prompt to its window without a word, and counts only what is left.
        read = min(usage[0], request["options"].get("num_ctx", 4096))
        ending = {"done": True, "done_reason": reply.finish or "stop"}
        yield chunk() | ending | {"prompt_eval_count": read, "eval_count": usage[1]}

    def frame(self, event):
        return json.dumps(event).encode() + b"\n"

    def error(self, status, message, code):
        return {"error": message}

    def stream_error(self, message):
        return {"error": message}
