"""A patch, as changes to the files of a workspace. Nothing is written here."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from bob_tui.diff.model import LINK, REGULAR, FileDiff, diff_file
from bob_tui.diff.patch import FilePatch, PatchError
from bob_tui.protocol.changes import FileChange
from bob_tui.workspace.files import Content, read_content


def check_paths(patches: Sequence[FilePatch]) -> None:
    for name in (name for patch in patches for name in (patch.path, patch.old_path or patch.path)):
        parts = name.lower().split("/")
        if not parts[0] or ".." in parts or "\0" in name:
            raise PatchError(f"The patch names {name or 'no file'}, outside the workspace.")
        if ".git" in parts:
            raise PatchError(f"The patch names {name}, which belongs to git.")


def diffs_on_disk(root: Path, patches: Sequence[FilePatch]) -> list[FileDiff]:
    """One diff for each file, also where a series of patches changes it several times."""
    check_paths(patches)
    tree = _Tree(root.resolve(), patches)
    for patch in patches:
        tree.apply(patch)
    return [diff for diff in tree.diffs if not _is_idle(diff)]


class _Tree:
    """The workspace as the patches so far leave it."""

    def __init__(self, root: Path, patches: Sequence[FilePatch]) -> None:
        self.diffs: list[FileDiff] = []
        self._root = root
        self._places: dict[str, int] = {}
        self._moved_away: set[str] = set()
        self._plain_folders = {""}
        self._going = {p.old_path for p in patches if p.old_path != p.new_path and not p.copies}

    def apply(self, patch: FilePatch) -> None:
        source, target = (
            os.path.normpath(patch.old_path or patch.path),
            os.path.normpath(patch.path),
        )
        if source != target and target not in self._going and self._content(target, True):
            if not self._content(source, True):
                raise PatchError(f"The patch of {target} is already applied.")
            raise PatchError(f"The patch creates {target}, which already exists.")
        # A copy is made of the file as it was, wherever the patch lists it.
        found = (patch.copies and self._on_disk(source)) or self._content(
            source, not patch.old_path
        )
        edits = patch.old_path and (patch.hunks or patch.old_mode)
        if found and edits and (found.mode == LINK) != (patch.old_mode == LINK):
            raise PatchError(f"The patch and the disk disagree on whether {source} is a link.")
        diff = patch.against(found.data if found else None)
        mode = found.mode if found else None
        new_mode = (mode if patch.old_mode == patch.new_mode else patch.new_mode) or REGULAR
        diff.change = replace(
            diff.change,
            path=target,
            old_path=source if diff.change.old_path else None,
            old_mode=None if patch.copies else mode,
            new_mode=new_mode if patch.new_path else None,
        )
        place = self._places.pop(target if patch.copies else source, len(self.diffs))
        if place < len(self.diffs):
            self.diffs[place] = diff_file(_combined(self.diffs[place].change, diff.change))
        else:
            self.diffs.append(diff)
        self._places[self.diffs[place].path] = place
        if source != target and not patch.copies:
            self._moved_away.add(source)

    def _content(self, name: str, may_be_folder: bool) -> Content | None:
        if name in self._places:
            change = self.diffs[self._places[name]].change
            return (
                None if change.after is None else Content(change.after, change.new_mode or REGULAR)
            )
        if name in self._moved_away or (may_be_folder and _is_folder(self._root / name)):
            return None  # a folder that the patch empties may give way to a file
        return self._on_disk(name)

    def _on_disk(self, name: str) -> Content | None:
        parts = name.split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(1, len(parts))):
            if folder in self._going:
                return None
            if folder not in self._plain_folders and os.path.islink(self._root / folder):
                raise PatchError(f"The patch names {name}, which lies behind the link {folder}.")
            self._plain_folders.add(folder)
        return read_content(self._root / name, name)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _combined(first: FileChange, second: FileChange) -> FileChange:
    origin = first.old_path or first.path
    path = origin if second.after is None else second.path
    moved = first.before is not None and origin != path
    old_path = origin if moved else None
    return FileChange(path, first.before, second.after, old_path, first.old_mode, second.new_mode)


def _is_idle(diff: FileDiff) -> bool:
    change = diff.change
    return change.before == change.after and not (diff.changes_mode or change.old_path)
