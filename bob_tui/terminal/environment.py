"""The environment that commands run in."""

import re
from collections.abc import Mapping
from typing import Literal

# Credentials that also serve other tools, such as AWS_* and GITHUB_TOKEN, stay.
_PROVIDERS = """
    ABLITERATION AI21 AIAND AIHUBMIX AIML ALEPHALPHA ALEPH_ALPHA AMAZON_NOVA ANTHROPIC ANYSCALE ARK
    AZURE AZURE_AI AZURE_OPENAI BASETEN BEDROCK_MANTLE BOB BOBSHELL BYTEZ CEREBRAS CHARITY_ENGINE
    CHUTES CLARIFAI CLF_AI_GATEWAY CO CODESTRAL COGNITION COHERE COMPACTIFAI CORALBRICKS CORTECS
    CRUSOE DARKBLOOM DASHSCOPE DATAROBOT DEEPINFRA DEEPSEEK DOCKER_MODEL_RUNNER EDENAI EMPIRIOLABS
    EMPOWER FAL_AI FEATHERLESS FEATHERLESS_AI FIREWORKS FIREWORKSAI FIREWORKS_AI FRIENDLI FRIENDLIAI
    GALADRIEL GDC GEMINI GIGACHAT GMI GOOGLE GRADIENT_AI GROQ HELICONE HOSTED_VLLM HOSTINGER_ROUTER
    HUAWEI_MAAS HUGGINGFACE HYPERBOLIC INCEPTION INFERENCEAPIS KYMA LAMBDA LEMONADE LIBERTAI LLAMA
    LLAMAFILE LLAMAGATE LM_STUDIO LYCEUM MANUS MARITALK META MINIMAX MISTRAL MODELSCOPE MOONSHOT
    MORPH NADIR NANOGPT NEBIUS NEOSANTARA NLP_CLOUD NOVITA NSCALE NVIDIA_NIM OLLAMA OPENAI
    OPENAI_LIKE OPENINFER OPENROUTER OR OVHCLOUD PALM PARASAIL PERPLEXITY PERPLEXITYAI PINSTRIPES
    POE PREDIBASE PRISM PUBLICAI REFUSELESS REKA REPLICATE RESETDATA SAIL SAMBANOVA SARVAM SCALEDOWN
    SCX STIMA STREAMLAKE SYNTHETIC TENCENT TENSORMESH_INFERENCE TOGETHER TOGETHERAI TOGETHER_AI V0
    VENICE_AI VERCEL_AI_GATEWAY VISPARK_LAB VOLCENGINE VOYAGE WALLY WATSONX WX XAI XIAOMI_MIMO
    XINFERENCE ZAI ZEROGPU ZOOM_AI
""".split()  # noqa: SIM905
_KEY_NAMES = {
    f"{provider}_{ending}"
    for provider in _PROVIDERS
    for ending in ("API_KEY", "APIKEY", "API_TOKEN", "AUTH_TOKEN")
}
_WITHHELD = re.compile(
    r"(?:BOB_TUI|LITELLM)_.*"
    r"|AZURE_(?:OPENAI_)?AD_TOKEN|AWS_BEARER_TOKEN_BEDROCK|WATSONX_(?:TOKEN|ZENAPIKEY)"
    r"|CLAUDE_CODE_OAUTH_TOKEN|COMETAPI_KEY|FIREWORKS_AI_TOKEN|FRIENDLI_TOKEN",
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
        if name not in _KEY_NAMES
        and not _WITHHELD.fullmatch(name)
        and not (value == ours and name.endswith(("KEY", "TOKEN")))
    }


def terminal_environment(environment: Mapping[str, str], origin: Origin) -> dict[str, str]:
    """Output that goes to the model is not paged, and the agent's commands open no editor."""
    kept = {name: text for name, text in environment.items() if not _OUTER_TERMINAL.fullmatch(name)}
    return kept | _TERMINAL | _SETTINGS[origin]
