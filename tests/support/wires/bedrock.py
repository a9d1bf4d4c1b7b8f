"""Amazon Bedrock's Converse API, which streams binary frames."""

import json
import re
import struct
import zlib

from tests.support.replies import fragments, words
from tests.support.wires.base import MIDDLE, Wire, require, sign


class Bedrock(Wire):
    content_type = "application/vnd.amazon.eventstream"

    def check(self, request):
        waiting = set()
        for turn, message in enumerate(request["messages"]):
            require(message["role"] == ("user", "assistant")[turn % 2], "Roles must alternate")
            blocks = message["content"]
            answered = {b["toolResult"]["toolUseId"] for b in blocks if "toolResult" in b}
            require(answered == waiting, "Expected toolResult blocks for the toolUse blocks")
            waiting = {b["toolUse"]["toolUseId"] for b in blocks if "toolUse" in b}
            require(all(re.fullmatch(r"[\w-]{1,64}", each) for each in waiting), "Bad toolUseId")
            require(not waiting or "toolConfig" in request, "The toolConfig field must be defined")
            for block in blocks:
                require(block.get("text", "any").strip(), "The text field is blank")
                if thought := block.get("reasoningContent", {}).get("reasoningText"):
                    signed = thought.get("signature") == sign("bedrock", thought["text"])
                    require(signed, "Invalid `signature` in `thinking` block")

    def events(self, reply, request, usage):
        def delta(index, **fields):
            return {"contentBlockDelta": {"contentBlockIndex": index, "delta": fields}}

        yield {"messageStart": {"role": "assistant"}}
        if reply.reasoning:
            yield from (delta(0, reasoningContent={"text": w}) for w in words(reply.reasoning))
            yield delta(0, reasoningContent={"signature": sign("bedrock", reply.reasoning)})
            yield {"contentBlockStop": {"contentBlockIndex": 0}}
        if reply.text:
            yield from (delta(1, text=word) for word in words(reply.text))
            yield {"contentBlockStop": {"contentBlockIndex": 1}}
        yield MIDDLE
        for index, call in enumerate(reply.calls, 2):
            start = {"toolUse": {"toolUseId": self.call_id(call, "tooluse_"), "name": call.name}}
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
            yield from (delta(index, toolUse={"input": part}) for part in fragments(call.text))
            yield {"contentBlockStop": {"contentBlockIndex": index}}
        usual = "tool_use" if reply.calls else "end_turn"
        yield {"messageStop": {"stopReason": "max_tokens" if reply.finish == "length" else usual}}
        counts = {"inputTokens": usage[0] - usage[2], "outputTokens": usage[1]}
        counts |= {"cacheReadInputTokens": usage[2], "totalTokens": usage[0] + usage[1]}
        yield {"metadata": {"usage": counts, "metrics": {"latencyMs": 1}}}

    def frame(self, event):
        ((kind, fields),) = event.items()
        sort = "exception" if kind.endswith("Exception") else "event"
        headers = b"".join(
            struct.pack(f">B{len(name)}sBH{len(text)}s", len(name), name, 7, len(text), text)
            for name, text in [
                (b":message-type", sort.encode()),
                (f":{sort}-type".encode(), kind.encode()),
            ]
        )
        payload = json.dumps(fields).encode()
        data = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        data += struct.pack(">I", zlib.crc32(data)) + headers + payload
        return data + struct.pack(">I", zlib.crc32(data))

    def error(self, status, message, code):
        return {"message": message}

    def stream_error(self, message):
        return {"throttlingException": {"message": message}}

    def overflow(self, tokens, window):
        return "Input is too long for requested model."

    def output_limit(self, request):
        return request.get("inferenceConfig", {}).get("maxTokens", 0)
