"""Reads the chat requests that the scripted server received."""

import json


def system_of(request):
    return request["messages"][0]["content"]


def tools_of(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


def said_in(request):
    """All of the conversation after the system prompt, as one text."""
    return json.dumps(request["messages"][1:], ensure_ascii=False)


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def opens_with(text):
    """For `when=`: picks the requests of the task whose first message starts like this."""
    return lambda request: str(request["messages"][1]["content"]).startswith(text)
