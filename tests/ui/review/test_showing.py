from codecs import BOM_UTF8
from itertools import pairwise

import pytest

from bob_tui.diff.model import diff_file
from bob_tui.protocol.changes import FileChange
from bob_tui.ui.review.marks import Review
from bob_tui.ui.review.rows import Format, Kind, lay_out
from bob_tui.ui.review.text import NEW, OLD, FileText, wrap_points
from tests.support.agent import until
from tests.support.review import numbered, reviewing

TWO = FileChange("a.txt", numbered(), numbered(l5="five", l30="thirty"))


def words(before, after, side, line=0):
    text = FileText(diff_file(FileChange("a.py", before, after)))
    return [text.line(side, line)[start:end] for start, end in text.changed_words(side, line)]


def test_changed_words_are_marked_unless_the_line_is_mostly_new():
    before, after = b"total = price * count\n", b"total = net_price * count + tax\n"
    assert words(before, after, OLD) == ["price"]
    assert words(before, after, NEW) == ["net_price", " + tax"]
    assert words(b"\tcc a.c\n", b"    cc a.c\n", NEW) == ["    "]
    assert words(before, b"raise NotImplementedError\n", NEW) == []


def test_code_deep_in_a_docstring_is_coloured_as_text_and_the_code_after_it_as_code():
    source = b'def f():\n    """Start\n' + b"    if words\n" * 20 + b'    """\n    return 1\n'
    text = FileText(diff_file(FileChange("a.py", None, source)))
    assert text.roles(NEW, 18)[4] == "syntax.string"
    assert text.roles(NEW, 23)[4] == "syntax.keyword"


async def test_control_characters_and_markup_are_shown_and_never_acted_on():
    hostile = "\x1b[3A\rrm\u202e [/x] [b".encode() + b"\xe9"
    async with reviewing(FileChange("[red]\x1b\n.txt", b"a\n", hostile)) as ui:
        assert "+ ␛[3A␍rm<U+202E> [/x] [b<E9>" in ui.text
        assert "[red]␛␊.txt" in ui.text
        assert "no newline at the end" in ui.text


async def test_line_endings_and_a_bom_show_only_where_they_change():
    windows = FileChange("same", BOM_UTF8 + b"a\r\nb\r\n", BOM_UTF8 + b"a\r\nc\r\n")
    async with reviewing(windows, FileChange("other", b"x\n", BOM_UTF8 + b"x\r\n")) as ui:
        assert "+ <U+FEFF>x␍" in ui.text
        assert (ui.text.count("␍"), ui.text.count("FEFF")) == (1, 1)


async def test_context_grows_and_shrinks_around_the_cursor():
    async with reviewing(TWO) as ui:
        assert "line 8" in ui.text and "line 9" not in ui.text
        await ui.type("ljjjjj}")
        await ui.shows("line 11")
        await ui.type("{{{")
        await ui.hides("line 6")
        assert "+ thirty" in ui.cursor_row


async def test_side_by_side_pairs_the_lines_and_gives_way_when_narrow():
    async with reviewing(TWO) as ui:
        await ui.type("t")
        await until(lambda: ui.place_of("- line 5")[1] == ui.place_of("+ five")[1])
        await ui.type("jjjj ")
        assert ui.accepted == {"a.txt": numbered(l5="five")}
        await ui.pilot.resize_terminal(60, 40)
        await until(lambda: ui.place_of("- line 5")[1] + 1 == ui.place_of("+ five")[1])


async def test_all_of_a_long_line_can_be_read_wrapped_or_scrolled():
    line = "가나다" * 200 + "END"
    async with reviewing(FileChange("a", None, line.encode() + b"\n"), size=(44, 12)) as ui:
        assert "END" not in ui.text
        await ui.type("j" * 12)
        await ui.shows("END")
        await ui.type("w")
        await ui.shows("›")
        await ui.type(">" * 74)
        await ui.shows("END")


async def test_search_moves_between_matches_and_its_letters_decide_nothing():
    async with reviewing(TWO, FileChange("b.txt", None, b"Thirty days\n")) as ui:
        await ui.type("/thirty\r")
        await until(lambda: "+ thirty" in ui.cursor_row)
        await ui.type(".")
        await until(lambda: "Thirty days" in ui.cursor_row)
        await ui.type("/\r")
        await until(lambda: "+ thirty" in ui.cursor_row)
        await ui.type("/nany\r")
        await ui.shows("No match for “nany”")
        assert ui.review.tally().undecided == 3


async def test_files_are_reached_by_key_by_name_and_by_click():
    files = [FileChange(f"dir/f{n}.txt", None, b"in %d\n" % n) for n in range(60)]
    async with reviewing(*files, size=(120, 30)) as ui:
        await ui.type("]]][")
        await ui.shows("dir/f2.txt  3/60")
        await ui.pilot.click(offset=ui.place_of("A f20.txt dir"))
        await ui.shows("in 20")
        await ui.type("f")
        await ui.shows("Type to search")
        await ui.type("f57\r")
        await ui.shows("58/60")
        assert "A f57.txt dir" in ui.text


async def test_dragging_copies_the_source_without_numbers_signs_or_wrapping():
    long = "word " * 30 + "last"
    async with reviewing(FileChange("a", None, f"if x:\n\t{long}\n끝 here\n".encode())) as ui:
        x, y = ui.place_of("x:")
        await ui.pilot.mouse_down(offset=(x, y))
        await ui.pilot.hover(offset=(x + 1, y + 3))
        await ui.pilot.mouse_up(offset=(x + 1, y + 3))
        assert ui.app.clipboard == f"x:\n\t{long}\n끝 h"
        await ui.pilot.double_click(offset=ui.place_of("ast"))
        assert ui.app.clipboard == "last"
        await ui.type("gjY")
        assert ui.app.clipboard == f"if x:\n\t{long}\n끝 here"


@pytest.mark.parametrize(("width", "messages"), [(80, 1), (112, 0)])
async def test_side_by_side_says_when_it_has_no_room(width, messages):
    changes = (FileChange(name, b"old\n", b"new\n") for name in "ab")
    async with reviewing(*changes, size=(width, 24)) as ui:
        await ui.type("t")
        assert sum("88 columns" in each.message for each in ui.app._notifications) == messages


async def test_help_starts_with_the_keys_that_decide():
    async with reviewing(FileChange("a.txt", b"old\n", b"new\n"), size=(80, 24)) as ui:
        await ui.type("?")
        await ui.shows("Reject the rest of everything")


def test_a_line_wraps_between_words_where_it_can():
    line = "total = compute_price(cart.items, discount_for(customer_" + "x" * 30
    rows = [line[start:end] for start, end in pairwise(wrap_points(line, 24))]
    assert rows[:3] == ["total = compute_price(", "cart.items, ", "discount_for("]
    assert "".join(rows) == line and max(map(len, rows)) == 24


def test_a_line_with_wide_text_wraps_between_words_too():
    line = "however large the coupon 쿠폰은 세금 전에 적용됩니다"
    rows = [line[start:end] for start, end in pairwise(wrap_points(line, 21))]
    assert rows == ["however large the ", "coupon 쿠폰은 세금 ", "전에 적용됩니다"]


def test_a_narrow_diff_drops_the_indentation_that_a_long_hunk_shares():
    def indents(before, after, width=40):
        [file] = Review.of([diff_file(FileChange("a.py", before, after))]).files
        rows = lay_out(0, file, FileText(file.diff), Format(width))
        return [row.indent for row in rows if row.kind is Kind.CHANGE]

    call = b"save(cart, customer, total)\n"
    before, after = b" " * 16 + call, b" " * 20 + call
    assert indents(before, after) == [16, 16]
    assert indents(before, after, width=100) == [0, 0]
    assert set(indents(before, b"\t" * 4 + call)) == {0}


async def test_a_bar_stands_beside_the_hunk_that_a_key_would_decide():
    def barred():
        return " ".join(row for row in ui.text.splitlines() if row.startswith("▎"))

    async with reviewing(TWO) as ui:
        assert "five" in barred() and "thirty" not in barred()
        await ui.type("l")
        await until(lambda: "thirty" in barred() and "five" not in barred())
