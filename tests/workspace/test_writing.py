import errno
import os
import resource
import signal
from pathlib import Path

import pytest

from bob_tui.diff.model import EXECUTABLE, LINK, REGULAR
from bob_tui.protocol.changes import FileChange
from bob_tui.workspace.writing import StaleFileError, WriteError, write_changes
from tests.support.edits import Editor, block, tree


@pytest.fixture
def small_disk():
    """No file can grow past 4,096 bytes."""
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )

    def write(root, changes):
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        try:
            write_changes(root, changes)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    yield write
    signal.signal(signal.SIGXFSZ, handler)


def test_an_edit_through_a_link_keeps_the_link_the_mode_and_hard_links(ws):
    real = ws / "tools" / "go.sh"
    real.parent.mkdir()
    real.write_text("echo a\n")
    real.chmod(0o750)
    (ws / "go.sh").symlink_to("tools/go.sh")
    (ws / "twin.sh").hardlink_to(real)

    edit = Editor(ws).prepare("apply_diff", path="go.sh", diff=block("echo a", "echo"))
    write_changes(ws, [edit.change])

    assert tree(ws) == {"go.sh": "tools/go.sh", "tools/go.sh": b"echo\n", "twin.sh": b"echo\n"}
    assert real.stat().st_mode & 0o7777 == 0o750


def test_a_file_is_replaced_in_one_step_with_its_metadata_and_a_new_time(ws):
    file = ws / "a"
    file.write_text("old")
    file.chmod(0o640)
    os.utime(file, (0, 0))
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), file.stat().st_gid)
    os.chown(file, *owner)

    with file.open() as reader:
        write_changes(ws, [FileChange("a", b"old", b"new")])
        assert reader.read() == "old"

    status = file.stat()
    assert tree(ws) == {"a": b"new"}
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o640, *owner)
    assert status.st_mtime > 0


def test_extended_attributes_are_kept(ws):
    (ws / "a").write_text("old")
    try:
        os.setxattr(ws / "a", "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    write_changes(ws, [FileChange("a", b"old", b"new")])
    assert os.getxattr(ws / "a", "user.note") == b"kept"


def test_renames_modes_links_and_files_that_become_folders(ws):
    (ws / "folder").mkdir()
    for name in ("a", "b", "file", "folder/inner", "tool"):
        (ws / name).write_text(name)
    (ws / "link").symlink_to("a")
    write_changes(
        ws,
        [
            FileChange("b", b"a", b"a", old_path="a"),
            FileChange("a", b"b", b"b!", old_path="b"),
            FileChange("file/inner", None, b"1"),
            FileChange("file", b"file", None),
            FileChange("folder", None, b"2"),
            FileChange("folder/inner", b"folder/inner", None),
            FileChange("tool", b"tool", b"tool", None, REGULAR, EXECUTABLE),
            FileChange("link", b"a", b"b", None, LINK),
            FileChange("deep/er/link", None, b"../../a", new_mode=LINK),
        ],
    )
    assert tree(ws) == {
        "a": b"b!",
        "b": b"a",
        "file/inner": b"1",
        "folder": b"2",
        "tool": b"tool",
        "link": "b",
        "deep/er/link": "../../a",
    }
    assert os.access(ws / "tool", os.X_OK)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (FileChange("b", b"other", b"new"), StaleFileError, "b has changed"),
        (FileChange("b", None, b"new"), StaleFileError, "b already exists"),
        (FileChange("gone", b"old", b"new"), StaleFileError, "gone was deleted"),
        (FileChange("to_b", b"old", b"new"), StaleFileError, "to_b has changed"),
        (FileChange("out/new", None, b"new"), StaleFileError, "behind a link"),
        (FileChange("../new", None, b"new"), WriteError, "not a path inside"),
        (FileChange("b/new", None, b"new"), WriteError, "b is a file"),
        (FileChange("locked", b"old", b"new"), WriteError, "locked is read-only"),
    ],
)
def test_one_file_that_cannot_be_written_stops_them_all(ws, tmp_path, change, error, words):
    for name in ("a", "b", "locked"):
        (ws / name).write_text("old")
    (ws / "locked").chmod(0o444)
    (ws / "to_b").symlink_to("b")
    (tmp_path / "elsewhere").mkdir()
    (ws / "out").symlink_to(tmp_path / "elsewhere")
    before = tree(tmp_path)

    with pytest.raises(error, match=f"{words}.*No file was changed"):
        write_changes(ws, [FileChange("a", b"old", b"new"), change])

    assert tree(tmp_path) == before


@pytest.mark.parametrize("hard_link", [False, True])
def test_a_full_disk_changes_nothing(ws, small_disk, hard_link):
    for name in "ab":
        (ws / name).write_text("old")
    if hard_link:
        (ws / "twin").hardlink_to(ws / "b")
    before = tree(ws)

    with pytest.raises(WriteError, match=r"b could not be written.*No file was changed"):
        small_disk(ws, [FileChange("a", b"old", b"new"), FileChange("b", b"old", b"x" * 9000)])

    assert tree(ws) == before


def test_a_failure_halfway_says_which_files_were_written(ws, monkeypatch):
    rename = Path.replace

    def failing(scratch, target):
        if target.name == "b":
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return rename(scratch, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(WriteError, match=r"Written: a\. Not written: b, c\."):
        write_changes(ws, [FileChange(name, None, b"new") for name in "abc"])
    assert tree(ws) == {"a": b"new"}
