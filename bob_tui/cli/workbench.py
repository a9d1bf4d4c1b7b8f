"""`bob-tui` and `bob-tui attach`."""

import gc
import sys
from argparse import Namespace
from pathlib import Path

from bob_tui.cli.launch import launch_of, workspace_of
from bob_tui.client.starting import start_session
from bob_tui.protocol.base import UserError
from bob_tui.protocol.session import Launch
from bob_tui.protocol.text import one_line, visible
from bob_tui.store.running import running_sessions


def open_workbench(arguments: Namespace, prompt: str = "") -> int:
    require_terminal()
    prompt = prompt or " ".join(vars(arguments).get("prompt", ()))
    if not prompt and not arguments.resume:
        arguments.resume = _offer_to_attach(workspace_of(arguments))
    status, wants_demo = show_app(launch_of(arguments), prompt)
    if wants_demo:
        from bob_tui.cli.demo import demo

        return demo(arguments)
    return status


def attach(arguments: Namespace) -> int:
    """A session that has ended meanwhile is resumed, which looks the same."""
    running = running_sessions(workspace_of(arguments))
    arguments.resume = arguments.session or (running[0].id if running else "latest")
    return open_workbench(arguments)


def require_terminal() -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("This needs a terminal. Use `bob-tui run` without one, or `ssh -t`.")


def show_app(launch: Launch, prompt: str, resumable: bool = True) -> tuple[int, bool]:
    """The exit status, and whether the user asked for the demo."""
    start = start_session(launch)  # First, so that the engine loads while the interface does.
    gc.disable()
    from bob_tui.client.connection import Client
    from bob_tui.ui.app import run_app

    gc.freeze()
    gc.set_threshold(20_000)  # A long history arrives as many objects, none of them garbage.
    gc.enable()
    outcome = run_app(Client(start), prompt)
    if outcome.message and (resumable or outcome.status):
        print(visible(outcome.message), file=sys.stderr)
    return outcome.status, outcome.demo


def _offer_to_attach(workspace: Path) -> str:
    # After a dropped link the old front end can linger for a long time, so attached ones count.
    running = running_sessions(workspace)
    if not running:
        return ""
    from bob_tui.store.sessions import describe_session

    info = describe_session(running[0].id)
    if info is None:
        return ""
    default = "y" if running[0].detached else "n"
    state = "is still running here" if running[0].detached else "is open in another terminal"
    choices = "[Y/n]" if default == "y" else "[y/N]"
    try:
        answer = input(f"“{one_line(info.title)}” {state}. Attach to it? {choices} ")
    except EOFError:
        return ""
    return info.id if (answer.strip().lower() or default) in ("y", "yes", "ㅛ") else ""
