"""Gives the model a subfolder's AGENTS.md when it first touches a file there."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bob_tui.protocol.base import new_id
from bob_tui.protocol.conversation import Told
from bob_tui.protocol.proposals import Edits, Proposal, Reads

if TYPE_CHECKING:
    from bob_tui.agent.session import Session
    from bob_tui.store.state import TaskState


FOLDER_RULES = "Rules: "


def tell_folder_rules(session: Session, task: TaskState, proposal: Proposal) -> None:
    if isinstance(proposal, Reads):
        paths = list(proposal.paths)
    else:
        paths = [change.path for change in proposal.changes] if isinstance(proposal, Edits) else []
    for rule in (rule for path in paths for rule in session.library.folder_rules(path)):
        label = f"{FOLDER_RULES}{rule.source}"
        if not any(isinstance(event, Told) and event.label == label for event in task.history):
            text = f"Rules for this folder, from {rule.source}:\n{rule.text}"
            session.emit(Told(task.id, new_id(), label, text))
