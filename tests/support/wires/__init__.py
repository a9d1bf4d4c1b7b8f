"""The providers' wire formats. Each refuses what its service's documentation says it refuses."""

# A model that litellm reaches by each wire, and the path of its address.
WIRES = {
    "chat": ("openai/gpt-4o", "/v1"),
    "responses": ("openai/gpt-5.5", "/v1"),
    "anthropic": ("anthropic/claude-haiku-4-5", ""),
    "gemini": ("gemini/gemini-3.5-flash", "/v1beta"),
    "ollama": ("ollama_chat/qwen3", ""),
}


def settings_for(wire, server):
    name, path = WIRES[wire]
    # With an effort, litellm sends this model's tool requests to the Responses API by itself.
    effort = "" if wire == "chat" else "low"
    return {"model": name, "api_base": server.origin + path, "reasoning_effort": effort}
