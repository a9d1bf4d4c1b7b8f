"""Finds the files that a reviewer's findings point at."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from bob_tui.protocol.base import UserError
from bob_tui.protocol.changes import FileChange, Finding
from bob_tui.workspace.files import read_bytes
from bob_tui.workspace.paths import Workspace


def pin_findings(
    workspace: Workspace, findings: Sequence[Finding], changes: Sequence[FileChange]
) -> tuple[list[Finding], list[FileChange]]:
    """The findings with their paths as the diff spells them, and the files to show them in."""
    files, pinned = {change.path: change for change in changes}, []
    for finding in findings:
        path = finding.path
        if path not in files and path.startswith(("a/", "b/")) and path[2:] in files:
            path = path[2:]
        with suppress(UserError):  # A finding about no file is still shown.
            if path not in files and (location := workspace.locate(path)).open_to_model:
                path = location.name
                if path not in files:
                    content = read_bytes(location)
                    files[path] = FileChange(path, content, content)
        pinned.append(msgspec.structs.replace(finding, path=path))
    return pinned, list(files.values())
