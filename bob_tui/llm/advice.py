"""The one message that the user gets when a request fails for good: the cause and what to do."""

from bob_tui.llm.catalog import did_you_mean
from bob_tui.llm.endpoint import Endpoint
from bob_tui.llm.failures import Failure


def advice(failure: Failure, endpoint: Endpoint, tries: int) -> str:
    name, access, words = endpoint.name, endpoint.access, failure.words
    place, remedies = access.place, endpoint.remedies
    switch = remedies.switch
    match failure.kind:
        case "key" if access.key and not access.key_source:
            return f"{place} refused this key: {words}."
        case "key" if access.key:
            return (
                f"{place} refused the key from {access.key_source}: {words}. "
                f"Correct it there, or {remedies.enter_key}."
            )
        case "key" if access.provider in ("bedrock", "vertex_ai", "sagemaker"):
            return f"{place} refused your cloud credentials: {words}. Renew them, or {switch}."
        case "key":
            return f"{place} asks for a key: {words}. Set BOB_TUI_API_KEY, or {remedies.enter_key}."
        case "not_installed":
            package = "litellm[google]" if access.provider == "vertex_ai" else "it"
            return (
                f"{name} needs a package that is not installed: {words}. "
                f"Install {package} in bob-tui's Python environment, or {switch}."
            )
        case "quota":
            return f"The quota at {place} is used up: {words}. Add credit there, or {switch}."
        case "unknown_model" if access.address:
            return (
                f"{place} does not serve {name}: {words}. "
                f"Check the name and the address, {access.address}, or {switch}."
            )
        case "unknown_model":
            return (
                f"{place} has no model {name}: {words}. Check the name, or {switch}."
                + did_you_mean(name)
            )
        case "no_tools":
            return (
                f"{name} cannot call tools, which a coding agent needs: {words}. "
                f"Turn tool calling on in its server, or {switch}."
            )
        case "overflow":
            return (
                f"The conversation does not fit the window of {name}: {words}. "
                f"{remedies.shorten}, or {switch}."
            )
        case "unreachable":
            return (
                f"Cannot reach {access.address or place}: {words}. "
                "Check the address, the network and that the server is running, then send again."
            )
        case "no_stream":
            return f"{access.address or place} answers, but not as a model does. Check the address."
        case "rate_limit":
            wait = f" for {failure.wait / 60:.0f} minutes" if failure.wait > 120 else ""
            return f"{place} limits the rate{wait}: {words}. Send again later, or {switch}."
        case "passing":
            times = f" {tries} times" if tries > 1 else ""
            return f"{place} failed{times}: {words}. Send again later, or {switch}."
    return f"{place} refused the request: {words}. {remedies.go_back}, or {switch}."
