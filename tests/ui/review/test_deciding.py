import random
import threading

import pytest

from bob_tui.diff.model import EXECUTABLE, LINK, REGULAR, diff_file
from bob_tui.protocol.base import UserError
from bob_tui.protocol.changes import Comment, FileChange
from tests.support.agent import until
from tests.support.review import editor, numbered, reviewing

THREE = FileChange("a.txt", numbered(), numbered(l5="five", l20="twenty", l35="thirty-five"))
OTHER = FileChange("b.txt", numbered(), numbered(l2="two", l30="thirty"))
BLOCK = FileChange("c.txt", b"a\nz\n", b"a\nb\nc\nd\ne\nz\n")


@pytest.mark.parametrize("keys", ["ynyny", "ㅛㅜㅛㅜㅛ", " llynyn"])
async def test_each_hunk_is_decided_in_turn_also_in_hangul_mode(keys):
    async with reviewing(THREE, OTHER) as ui:
        await ui.type(keys)
        await ui.shows("5/5 decided")
        assert "Enter writes 3 of 5 hunks" in ui.text
        assert ui.accepted == {
            "a.txt": numbered(l5="five", l35="thirty-five"),
            "b.txt": numbered(l30="thirty"),
        }


async def test_the_rest_of_a_file_or_of_everything_leaves_earlier_decisions_alone():
    async with reviewing(THREE, OTHER, BLOCK) as ui:
        await ui.type("nayDA")
        await ui.shows("6/6 decided")
        assert ui.accepted == {
            "a.txt": numbered(l20="twenty", l35="thirty-five"),
            "b.txt": numbered(l2="two"),
        }


async def test_a_range_and_the_toggle_decide_single_lines_and_glyphs_show_it():
    async with reviewing(BLOCK) as ui:
        await ui.type("jjvjy")
        await until(lambda: "+ d" in ui.cursor_row)
        await ui.type("  j ")
        await ui.shows("(1 in part)")
        assert ui.accepted == {"c.txt": b"a\nb\nc\ne\nz\n"}
        marks = {row.split()[-1]: row[1] for row in ui.text.splitlines() if " + " in row}
        assert marks == {"b": "✓", "c": "✓", "d": "✗", "e": "✓"}


async def test_after_a_range_the_next_key_decides_only_the_rest_of_the_hunk():
    async with reviewing(BLOCK) as ui:
        await ui.type("jjvjy")
        await ui.shows("Enter writes the hunk (1 in part)")
        await ui.type("n")
        await ui.shows("1/1 decided")
        assert ui.accepted == {"c.txt": b"a\nb\nc\nz\n"}
        await ui.type("y")
        await ui.hides("in part")
        assert ui.accepted == {"c.txt": BLOCK.after}


async def test_a_hunk_stays_in_sight_with_its_comment():
    async with reviewing(THREE, size=(80, 24)) as ui:
        await ui.type("lcFirst\nsecond\nthird\nlast word\r")
        await ui.shows("┃ last word")
        assert "@@ 20" in ui.cursor_row


async def test_an_error_of_several_rows_stays_until_the_next_key():
    async def fail(review):
        raise UserError("The disk is full, " * 4 + "sadly.")

    async with reviewing(BLOCK, size=(44, 12), finish=fail) as ui:
        await ui.type("y\r")
        await ui.shows("sadly.")
        await ui.pilot.pause()
        assert "sadly." in ui.text
        await ui.type("j")
        await ui.shows("Enter writes the hunk")


async def test_a_hunk_is_split_and_every_step_can_be_undone():
    async with reviewing(FileChange("a", numbered(), numbered(l5="five", l7="seven"))) as ui:
        await ui.type("sny")
        await ui.shows("2/2 decided")
        assert ui.accepted == {"a": numbered(l7="seven")}
        await ui.type("uuuu")
        await ui.shows("nothing to undo")
        assert "0/1 decided" in ui.text
        assert ui.accepted == {}


async def test_files_without_lines_and_a_rename_are_decided_by_themselves():
    async with reviewing(
        FileChange("new name", b"a\n", b"b\n", "old name", REGULAR, REGULAR),
        FileChange("logo.png", b"\0a", b"\0bc"),
        FileChange("run.sh", b"x\n", b"x\n", None, REGULAR, EXECUTABLE),
        FileChange("empty", None, b""),
        FileChange("gone", b"1\n", None),
        FileChange("link", b"here", b"there", None, LINK, LINK),
    ) as ui:
        for words in ("renamed from old name", "binary, 2 B → 3 B", "plain file → executable"):
            assert words in ui.text
        await ui.type("nyyynyy")
        await ui.shows("7/7 decided")
        assert ui.accepted == {
            "old name": b"b\n",
            "logo.png": b"\0bc",
            "run.sh": b"x\n",
            "gone": None,
            "link": b"there",
        }


async def test_only_enter_writes_and_it_confirms_while_a_hunk_is_undecided():
    written = []

    async def finish(review):
        written.append(review.tally().accepted)
        if len(written) == 1:
            raise UserError("a.txt is [read-only].")

    async with reviewing(THREE, finish=finish) as ui:
        await ui.type("y\r")
        await ui.shows("2 undecided hunks will be left out. Enter again writes 1 of 3 hunks.")
        await ui.type("y\r")
        await ui.shows("1 undecided hunk will be left out")
        assert written == []
        await ui.type("\r")
        await ui.shows("a.txt is [read-only].")
        await ui.type("y\r")
        await until(lambda: ui.app.return_value)
    assert written == [2, 3]


async def test_the_editor_gets_the_result_so_far_and_what_is_typed_is_accepted(
    tmp_path, monkeypatch
):
    script = f'cp "$1" {tmp_path}/seen; sed "s/twenty/20/" {tmp_path}/seen > "$1"'
    monkeypatch.setenv("EDITOR", editor(tmp_path, script))
    async with reviewing(THREE) as ui:
        await ui.type("ne")
        await ui.shows("edited by you")
        assert (tmp_path / "seen").read_bytes() == numbered(l20="twenty", l35="thirty-five")
        assert ui.accepted == {"a.txt": numbered(l20="20")}
        assert "1/2 decided" in ui.text
        await ui.type("u")
        await ui.shows("1/3 decided")


async def test_comments_name_their_lines_and_can_be_changed_and_dropped():
    async with reviewing(THREE) as ui:
        await ui.type("cdrop any\r" + "jjjjcwhy?\nsay\r" + "jjvjjjc[b]both\r")
        await ui.shows("Lines 5–7: [b]both")
        await ui.type("ghlc\x15\r" + "jjjjc!\r")
        await ui.shows("say!")
        assert ui.review.comments == (
            Comment("a.txt", 5, 5, "why?\nsay!", "line 5", "old"),
            Comment("a.txt", 5, 7, "[b]both", "five\nline 6\nline 7"),
        )
        assert ui.review.tally().undecided == 3


async def test_marks_come_back_but_not_for_lines_that_have_changed_since(tmp_path, monkeypatch):
    monkeypatch.setenv("EDITOR", editor(tmp_path, 'echo mine >> "$1"'))
    kept = [""]
    async with reviewing(THREE, BLOCK, kept=kept) as ui:
        await ui.type("yycnote\ryeq")
        await until(lambda: ui.app.return_value is False)
    later = numbered(l1="line 1\nadded", l5="five", l20="other", l35="thirty-five")
    async with reviewing(FileChange("a.txt", numbered(), later), BLOCK, kept=kept) as ui:
        assert ui.accepted == {
            "a.txt": numbered(l5="five", l35="thirty-five"),
            "c.txt": BLOCK.before + b"mine\n",
        }
        assert ui.review.comments == (Comment("a.txt", 36, 36, "note", "thirty-five"),)


async def test_the_first_files_can_be_browsed_while_the_rest_is_read():
    read = threading.Event()

    def later():
        read.wait(60)
        return list(map(diff_file, (THREE, OTHER, BLOCK)))

    async with reviewing(THREE, OTHER, later=later) as ui:
        await ui.type("]l")
        await until(lambda: "@@ 30" in ui.cursor_row)
        assert "reading…" in ui.text
        read.set()
        await ui.type("y")
        await ui.shows("1/6 decided")
        assert ui.accepted == {"b.txt": numbered(l30="thirty")}


async def test_a_long_review_reads_the_same_from_either_end():
    files = [FileChange(f"f{n}", numbered(), numbered(l9=f"in {n}")) for n in range(40)]
    async with reviewing(*files, size=(80, 12)) as ui:
        await ui.type("G" + "h" * 12 + "y[[[[")
        await ui.shows("f25  26/40")
        await ui.type("\x1b[5~" * 2 + "}t" + "[ly")
        await ui.shows("2/40 decided")
        assert list(ui.accepted) == ["f23", "f28"]


@pytest.mark.parametrize("size", [(130, 30), (44, 12)])
async def test_no_order_of_keys_breaks_the_screen_and_undo_takes_all_back(size):
    odd = FileChange("é\n[x]", "가\t나".encode() * 90, b"\x1b\xff\r\n" + b"w" * 2000, "was")
    rng = random.Random(size[0])
    keys = [*"jjjkklh][gGynad vvsu}{tw<>.,Y", "cx\r", "/e\r", "/zz\r", "\x1b[5~", "\x1b[6~"]
    async with reviewing(THREE, odd, FileChange("b", b"\0", None), BLOCK, size=size) as ui:
        for _ in range(12):
            await ui.type("".join(rng.choices(keys, k=20)))
            assert "Enter writes" in ui.text or "▶" in ui.text or "↪" in ui.text
        while ui.review.undo():
            pass
        assert (ui.accepted, ui.review.comments) == ({}, ())
