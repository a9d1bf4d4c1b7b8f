import os
import subprocess

import pytest

from bob_tui.diff.model import EXECUTABLE, LINK, REGULAR
from bob_tui.diff.patch import PatchError, parse_patch
from bob_tui.protocol.changes import FileChange
from bob_tui.workspace import git_changes
from bob_tui.workspace.git import GitError, git
from bob_tui.workspace.git_changes import range_changes, stage, working_changes
from bob_tui.workspace.patching import diffs_on_disk
from bob_tui.workspace.writing import write_changes
from tests.support.programs import commit_all

TEXT = b"".join(b"line %d\n" % number for number in range(30))
PICTURE = b"\0" + bytes(range(256)) * 40


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def tree_of(root):
    git(root, "add", "-A")
    return git(root, "write-tree")


def upheaval(root):
    """Commits a start, then makes every kind of change."""
    names = ["moved", "gone", "mode", "to_link", "to_folder", "folder/to_file", "plan b/é"]
    write(root, {name: name.encode() + b"\n" for name in names} | {"moved": TEXT, "bin": PICTURE})
    commit_all(root)
    for name in ("moved", "gone", "to_link", "to_folder", "folder/to_file"):
        (root / name).unlink()
    (root / "folder").rmdir()
    (root / "mode").chmod(0o755)
    (root / "to_link").symlink_to("mode")
    write(
        root, {"한글 이름": TEXT + b"more", "to_folder/in": b"x\n", "folder": b"y\n", "empty": b""}
    )
    write(root, {"bin": PICTURE + b"!", "plan b/é": b"caf\xe9\r\n", "new.bin": b"\0"})


def test_working_changes_are_against_the_index_with_new_files_but_not_ignored_ones(ws):
    write(ws, {"a": b"1\n", "same": b"s\n", "run": b"r\n", ".gitignore": b"*.log\n"})
    commit_all(ws)
    write(ws, {"a": b"2\n"})
    git(ws, "add", "a")
    write(ws, {"a": b"3\n", "x.log": b"no\n", "b\udce9": b"new\n", "same": b"s\n"})
    (ws / "run").chmod(0o755)
    (ws / "link").symlink_to("/nowhere")
    os.mkfifo(ws / "pipe")

    assert working_changes(ws) == [
        FileChange("a", b"2\n", b"3\n", None, REGULAR, REGULAR),
        FileChange("b\udce9", None, b"new\n", None, None, REGULAR),
        FileChange("link", None, b"/nowhere", None, None, LINK),
        FileChange("run", b"r\n", b"r\n", None, REGULAR, EXECUTABLE),
    ]
    assert working_changes(ws, "HEAD")[0].before == b"1\n"


def test_staging_every_change_gives_the_index_that_git_add_gives(ws):
    upheaval(ws)
    stage(ws, working_changes(ws))
    assert git(ws, "write-tree") == tree_of(ws)


def test_a_new_file_is_not_staged_as_executable_where_git_distrusts_modes(ws):
    write(ws, {"old": b"1\n"})
    commit_all(ws)
    git(ws, "config", "core.fileMode", "false")
    write(ws, {"new": b"1\n"})
    (ws / "new").chmod(0o777)
    stage(ws, working_changes(ws))
    assert git(ws, "ls-files", "--stage", "new").startswith(b"100644 ")


def test_a_file_that_was_moved_and_then_edited_is_read_from_the_disk(ws):
    write(ws, {"old": TEXT})
    commit_all(ws)
    git(ws, "mv", "old", "new")
    write(ws, {"new": TEXT + b"more\n"})
    moved = FileChange("new", TEXT, TEXT + b"more\n", "old", REGULAR, REGULAR)
    assert working_changes(ws, "HEAD") == [moved]


def test_a_workspace_inside_a_repository_sees_and_stages_only_its_own_files(ws):
    write(ws, {"top": b"1\n", "sub/f": b"1\n"})
    commit_all(ws)
    write(ws, {"top": b"2\n", "sub/f": b"2\n", "sub/new": b"a\r\n"})
    changes = working_changes(ws / "sub")
    stage(ws / "sub", changes)
    assert [change.path for change in changes] == ["f", "new"]
    assert git(ws, "status", "--short") == b"M  sub/f\nA  sub/new\n M top\n"


def test_line_endings_are_converted_as_git_does_without_writing_to_the_repository(ws):
    write(ws, {".gitattributes": b"*.txt text eol=crlf\n", "a.txt": b"1\r\n2\r\n"})
    commit_all(ws)
    write(ws, {"a.txt": b"1\r\n3\r\n", "raw": b"4\r\n"})
    stored = {path: path.read_bytes() for path in (ws / ".git").rglob("*") if path.is_file()}
    changes = working_changes(ws)
    assert [(each.before, each.after) for each in changes] == [
        (b"1\n2\n", b"1\n3\n"),
        (None, b"4\r\n"),
    ]
    assert {
        path: path.read_bytes() for path in (ws / ".git").rglob("*") if path.is_file()
    } == stored


def test_nothing_is_staged_over_what_was_staged_meanwhile(ws):
    write(ws, {"a": b"1\n", "b": b"1\n"})
    commit_all(ws)
    write(ws, {"a": b"2\n", "b": b"2\n"})
    changes = working_changes(ws)
    write(ws, {"b": b"3\n"})
    git(ws, "add", "b")
    with pytest.raises(GitError, match="b was staged by something else"):
        stage(ws, changes)
    assert (git(ws, "show", ":a"), git(ws, "show", ":b")) == (b"1\n", b"3\n")


def test_what_cannot_be_shown_is_named_and_the_rest_is_given(ws, monkeypatch):
    monkeypatch.setattr(git_changes, "LARGEST_FILE", 100)
    write(ws, {"both": b"1\n"})
    commit_all(ws)
    git(ws, "branch", "side")
    for content in (b"2\n", b"3\n"):
        write(ws, {"both": content})
        commit_all(ws)
        git(ws, "checkout", "-q", "side")
    subprocess.run(["git", "merge", "main"], cwd=ws, capture_output=True, check=False)
    write(ws, {"big": TEXT, "small": b"s\n", "inner/f": b""})
    commit_all(ws / "inner")
    left = {}
    assert [change.path for change in working_changes(ws, "", left.__setitem__)] == ["small"]
    assert list(left) == ["both", "inner/", "big"]


def test_a_folder_without_git_and_an_unknown_revision_are_named(ws):
    with pytest.raises(GitError, match="is not in a git repository"):
        working_changes(ws)
    git(ws, "init", "-q")
    write(ws, {"a": b"1\n"})
    assert [change.path for change in working_changes(ws, "HEAD")] == ["a"]
    with pytest.raises(GitError, match="--output=x is not a revision"):
        range_changes(ws, "--output=x", "HEAD")


@pytest.mark.parametrize("source", ["revisions", "patch", "series"])
def test_taking_all_that_git_shows_between_two_commits_gives_the_second(ws, source):
    upheaval(ws)
    commit_all(ws)
    (ws / "한글 이름").rename(ws / "again")
    write(ws, {"empty": b"filled\n", "moved": b"back\n", "copy": TEXT + b"more\ncopied\n"})
    (ws / "new.bin").unlink()
    commit_all(ws)
    goal, end = tree_of(ws), git(ws, "rev-parse", "HEAD").decode().strip()
    quoting = ("-c", "core.quotePath=true")
    patches = {
        "patch": git(ws, *quoting, "diff", "--binary", "-C", "HEAD~2"),
        "series": git(ws, "format-patch", "--stdout", "-M", "HEAD~2"),
    }
    git(ws, "checkout", "-q", "HEAD~2")
    if source == "revisions":
        changes = range_changes(ws, "HEAD", end)
    else:
        changes = [diff.change for diff in diffs_on_disk(ws, parse_patch(patches[source]))]
    write_changes(ws, changes)
    assert tree_of(ws) == goal


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../beside", "outside the workspace"),
        ("{outside}/beside", "outside the workspace"),
        ("out/beside", "behind the link out"),
        (".git/hooks/pre-commit", "belongs to git"),
    ],
)
def test_a_patch_cannot_leave_the_workspace(ws, path, cause):
    (ws / "out").symlink_to(ws.parent)
    patch = f"--- /dev/null\n+++ b/{path.format(outside=ws.parent)}\n@@ -0,0 +1 @@\n+x\n"
    with pytest.raises(PatchError, match=cause):
        diffs_on_disk(ws, parse_patch(patch.encode()))


def test_reading_stops_at_enough_changes_unless_some_were_left_out(ws):
    git(ws, "init", "-q")
    for name in "abcd":
        (ws / name).write_text(name)
    assert [change.path for change in working_changes(ws, enough=2)] == ["a", "b"]
    os.truncate(ws / "a", 33 << 20)
    assert [change.path for change in working_changes(ws, enough=2)] == ["b", "c", "d"]
