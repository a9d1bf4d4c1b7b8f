"""`bob-tui review`, as the installed command on a terminal."""

import os

import pytest

from bob_tui.cli.review import FIRST_FILES
from bob_tui.diff.patch import format_patch
from bob_tui.protocol.changes import FileChange
from tests.support.programs import commit_all, git
from tests.support.review import editor, numbered
from tests.support.screen import BOB_TUI, engines_of

BOTH = numbered(l5="five", l30="thirty")


@pytest.fixture
def changed(ws):
    """A committed file, with two hunks changed since."""
    file = ws / "a.txt"
    file.write_bytes(numbered())
    commit_all(ws)
    file.write_bytes(BOTH)
    return file


def shell(screen, line, **variables):
    return screen("-c", line, program="/bin/sh", BOB=BOB_TUI, **variables)


def test_it_stages_what_is_accepted_after_a_lost_link_and_discards_nothing(ws, changed, screen):
    (ws / "새.txt").write_text("new\n")
    first = screen("review")
    first.shows("0/3 decided")
    first.type("ycToo many\rn")
    first.shows("2/3 decided")
    first.close()

    second = screen("review")
    second.shows("2/3 decided")
    second.type("y\r")
    assert second.exit_status() == 0
    assert git(ws, "show", ":a.txt") == numbered(l5="five").decode().strip()
    assert git(ws, "show", ":새.txt") == "new"
    assert changed.read_bytes() == BOTH
    assert "### a.txt, line 30\n\n```\nthirty\n```\n\nToo many" in second.text


def test_a_piped_patch_is_applied_with_keys_from_the_terminal_and_no_engine(
    ws, changed, screen, tmp_path
):
    (tmp_path / "p").write_text(git(ws, "diff") + "\n")
    changed.write_bytes(numbered())
    line = f"cat {tmp_path}/p | $BOB review - 2> {tmp_path}/imports"
    script = '[ -t 0 ] && echo mine >> "$1"'
    review = shell(screen, line, EDITOR=editor(tmp_path, script), PYTHONPROFILEIMPORTTIME="1")
    review.shows("0/2 decided")
    assert not engines_of(os.environ["TMPDIR"])
    review.type("ne")
    review.shows("edited by you")
    review.type("A\r")
    assert review.exit_status() == 0
    assert changed.read_bytes() == numbered(l30="thirty") + b"mine\n"
    imports = (tmp_path / "imports").read_text()
    assert "unidiff" in imports and "litellm" not in imports


def test_output_writes_the_choice_as_a_patch_even_of_one_that_is_applied(ws, changed, screen):
    review = shell(screen, "git diff | $BOB review - --output ../part.patch")
    review.shows("0/2 decided")
    review.type("ny\r")
    assert review.exit_status() == 0
    assert changed.read_bytes() == BOTH
    git(ws, "apply", "--cached", "../part.patch")
    assert git(ws, "show", ":a.txt") == numbered(l30="thirty").decode().strip()


@pytest.fixture
def subfolder(ws):
    (ws / "sub").mkdir()
    (ws / "sub/b.txt").write_text("b\n")
    return ws / "sub"


def test_from_a_subfolder_it_stages_in_the_whole_repository(ws, subfolder, changed, screen):
    (subfolder / "b.txt").write_text("B\n")
    review = shell(screen, "cd sub && $BOB review")
    review.shows("0/3 decided")
    review.type("A\r")
    assert review.exit_status() == 0
    assert git(ws, "status", "--short") == "M  a.txt\nM  sub/b.txt"


@pytest.mark.parametrize(
    ("change", "written"),
    [
        (FileChange("sub/new", None, b"B\n"), "sub/new"),
        (FileChange("b.txt", b"b\n", b"B\n"), "sub/b.txt"),
    ],
)
def test_from_a_subfolder_a_patch_of_git_starts_at_the_top_if_it_fits_there(
    ws, subfolder, changed, screen, tmp_path, change, written
):
    (tmp_path / "p").write_bytes(format_patch([change]))
    review = shell(screen, f"cd sub && $BOB review {tmp_path}/p")
    review.shows("0/1 decided")
    review.type("A\r")
    assert review.exit_status() == 0
    assert (ws / written).read_text() == "B\n"


def test_the_first_commit_is_shown_as_new_files(changed, screen):
    screen("review", "HEAD^!").shows("a.txt +")


def test_revisions_are_only_read_and_the_comments_can_start_a_session(ws, changed, screen, model):
    commit_all(ws)
    model.reply("On it.")
    review = screen("review", "HEAD~1..HEAD")
    review.shows("Enter ends the review")
    review.type("cUse digits\rDH\r")
    review.shows("On it.")
    assert "Use digits" in str(model.requests[0]["messages"][-1])
    assert git(ws, "status", "--short") == ""


@pytest.mark.parametrize(
    ("target", "patch", "cause"),
    [
        ("-", "applied", "a.txt is already applied. Nothing was changed."),
        ("-", "--- a/../x\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n", "outside the workspace"),
        ("nothing.patch", "", "no patch file named nothing.patch"),
        ("HEAD", "", "needs a terminal"),
    ],
)
def test_bad_input_gets_one_clear_line(ws, changed, command, target, patch, cause):
    done = command("review", target, stdin=git(ws, "diff") + "\n" if patch == "applied" else patch)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert changed.read_bytes() == BOTH


def test_a_long_review_shows_its_first_files_and_then_reads_the_rest_unprompted(ws, screen):
    commit_all(ws)
    for number in range(FIRST_FILES + 5):
        (ws / f"f{number}").write_text("new\n")
    review = screen("review")
    review.shows(f"0/{FIRST_FILES + 5} decided")
    assert "reading…".encode() in review.output


@pytest.mark.parametrize("fits", [True, False])
def test_keys_typed_ahead_act_on_all_of_a_long_patch_or_on_none(ws, screen, tmp_path, fits):
    changes = [FileChange(f"f{number}", None, b"new\n") for number in range(FIRST_FILES + 20)]
    (tmp_path / "p").write_bytes(format_patch(changes))
    if not fits:
        (ws / changes[-1].path).write_text("mine\n")
    review = screen("review", tmp_path / "p")
    review.until(lambda: b"\x1b[?1049h" in review.output)
    review.type("A\r")
    assert review.exit_status() == (0 if fits else 2)
    assert len(list(ws.iterdir())) == (len(changes) if fits else 1)
    assert ("Applied 60 hunks of 60 files" if fits else "f59, which already exists") in review.text
