"""The environment that commands run in."""

import re
from collections.abc import Mapping
from typing import Literal

# Credentials that also serve other tools, such as AWS_* and GITHUB_TOKEN, stay.
_PROVIDERS = """
    AI21 AIML ANTHROPIC ANYSCALE AZURE AZURE_AI AZURE_OPENAI BASETEN BOB BOBSHELL CEREBRAS CLARIFAI
    CODESTRAL COHERE DASHSCOPE DEEPINFRA DEEPSEEK FEATHERLESS_AI FIREWORKS FIREWORKS_AI FRIENDLI
    FRIENDLIAI GEMINI GOOGLE GROQ HOSTED_VLLM HUGGINGFACE HYPERBOLIC LAMBDA LLAMA LM_STUDIO MINIMAX
    MISTRAL MOONSHOT NEBIUS NOVITA NVIDIA_NIM OLLAMA OPENAI OPENAI_LIKE OPENROUTER OR PALM
    PERPLEXITY PERPLEXITYAI REPLICATE SAMBANOVA TOGETHER TOGETHERAI TOGETHER_AI VERCEL_AI_GATEWAY
    VOLCENGINE VOYAGE WATSONX WX XAI ZAI
""".split()  # noqa: SIM905
_WITHHELD = re.compile(
    rf"(?:BOB_TUI|LITELLM)_.*|(?:{'|'.join(_PROVIDERS)})_(?:API_?KEY|API_TOKEN|AUTH_TOKEN)"
    r"|AZURE_(?:OPENAI_)?AD_TOKEN|AWS_BEARER_TOKEN_BEDROCK|WATSONX_(?:TOKEN|ZENAPIKEY)"
    r"|CLAUDE_CODE_OAUTH_TOKEN",
    re.IGNORECASE,
)
# These describe the terminal that the app runs in, not the one that a command gets.
_OUTER_TERMINAL = re.compile(
    r"COLUMNS|LINES|TERMCAP|GPG_TTY|TERM_PROGRAM(?:_VERSION)?|LC_TERMINAL(?:_VERSION)?"
    r"|VTE_VERSION|KITTY_WINDOW_ID|TERM_SESSION_ID"
)
_TERMINAL = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
_PAGERS = ("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "BAT_PAGER")
_UNPAGED = {**dict.fromkeys(_PAGERS, "cat"), "AWS_PAGER": ""}
# `true` leaves the text as offered: a merge keeps its message, and an empty commit message aborts.
_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
}

Origin = Literal["agent", "user", "shell"]
_SETTINGS: dict[Origin, dict[str, str]] = {
    "agent": _UNPAGED | _UNATTENDED,
    "user": _UNPAGED,
    "shell": {},
}


def command_environment(launch_environment: Mapping[str, str]) -> dict[str, str]:
    """The launch's variables, without model providers' keys and without ours."""
    ours = launch_environment.get("BOB_TUI_API_KEY")
    return {
        name: value
        for name, value in launch_environment.items()
        if not _WITHHELD.fullmatch(name) and not (value == ours and name.endswith(("KEY", "TOKEN")))
    }


def terminal_environment(environment: Mapping[str, str], origin: Origin) -> dict[str, str]:
    """Output that goes to the model is not paged, and the agent's commands open no editor."""
    kept = {name: text for name, text in environment.items() if not _OUTER_TERMINAL.fullmatch(name)}
    return kept | _TERMINAL | _SETTINGS[origin]
