import random

import pytest

from bob_tui.terminal import transcript as limits
from bob_tui.terminal.emulator.core import Emulator
from bob_tui.terminal.process import Size
from bob_tui.terminal.transcript import Ends, OutputFile, Transcript

SIZE = Size(40, 10)


@pytest.fixture
def transcript(tmp_path):
    return Transcript(SIZE, OutputFile(tmp_path / "out" / "1.txt"))


def feed(transcript, data, chunk=lambda: 4096):
    while data:
        size = chunk()
        transcript.renderer.feed(data[:size])
        data = data[size:]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("a\tb  \r\n", "a\tb  "),
        ("dos\r\r\nfile\r\r\n", "dos\nfile"),
        ("\x1b[1;32m✓ 통과\x1b[m\x1b[K\r\n", "✓ 통과"),
        ("10%\r55%\r100%\r\ndone", "100%\ndone"),
        ("a: …\r\nb: …\r\n\x1b[2Aa: ok\x1b[K\r\nb: ok\r\n", "a: ok\nb: ok"),
        ("x\b" + "w" * 100 + "\r\n", "w" * 100),
        ("\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\x07", "link"),
        ("first\r\n\x1b[H\x1b[2J\x1b[3Jsecond\r\n", "first\nsecond"),
        ("before\r\n\x1b[?1049hhidden\x1b[?1049lafter\r\n", "before\nafter"),
    ],
)
@pytest.mark.parametrize("chunk", [1, 4096])
def test_the_text_is_what_a_person_would_have_seen(transcript, output, text, chunk):
    feed(transcript, output.encode(), lambda: chunk)
    transcript.finish()
    assert transcript.take() == text


@pytest.mark.parametrize("seed", range(12))
def test_however_it_is_split_the_text_is_that_of_one_large_terminal(transcript, tmp_path, seed):
    chance = random.Random(seed)
    pieces = ["word", " 한글", "é", "\x1b[31m", "\x1b[0m", "\r\n", "\r\n", "x" * 55]
    moving = ["\r\x1b[Kredrawn", "!\b?", "\r\nold\r\n\x1b[1Anew\r\n"]
    rarity = chance.choice([10, 300, 6000])
    parts = [chance.choice(pieces if chance.randrange(rarity) else moving) for _ in range(12_000)]
    output = "".join(parts).encode() + b"end"
    feed(transcript, output, lambda: chance.choice([1, 7, 300, 9000]))
    transcript.finish()
    transcript.take()
    whole = Emulator(*SIZE)
    whole.feed(output)
    lines = lambda text: [line.rstrip() for line in text.split("\n")]  # noqa: E731
    assert lines((tmp_path / "out" / "1.txt").read_text()) == lines(whole.text())


@pytest.mark.parametrize("seed", range(5))
def test_random_bytes_give_bounded_well_formed_text(transcript, seed):
    feed(transcript, random.Random(seed).randbytes(300_000))
    assert len(transcript.take().encode()) < 200_000


@pytest.mark.parametrize("opening", [b"", b"x\r"])
def test_each_line_is_given_once(transcript, opening):
    chance, given, number = random.Random(1), [], 0
    feed(transcript, opening)
    for _ in range(120):
        count = chance.choice([0, 1, 5, 150])
        feed(transcript, b"".join(b"line %d\r\n" % n for n in range(number, number + count)))
        number += count
        given += transcript.take().splitlines()
    assert given == [f"line {n}" for n in range(number)]


@pytest.mark.parametrize("seed", range(30))
def test_an_excerpt_accounts_for_every_character(seed):
    chance, ends = random.Random(seed), Ends()
    width, count = chance.choice([(3, 450), (3, 9000), (70, 400), (9000, 9), (60_000, 3)])
    text = "".join("x" * chance.randrange(width // 2, width) + "\n" for _ in range(count))
    ends.add(text)
    head, _, rest = ends.excerpt("").partition("\n[… ")
    note, _, tail = rest.partition("]\n")
    assert text.startswith(head) and text.endswith(tail) and head and tail
    assert f"{len(text) - len(head) - len(tail):,} character" in note
    assert len(head + tail) <= min(limits.WHOLE_CHARACTERS, len(text))


def test_old_files_make_room_for_new_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    monkeypatch.setattr(limits, "FOLDER_BYTES", 500_000)
    for number in range(12):
        transcript = Transcript(SIZE, OutputFile(tmp_path / f"{number}.txt"))
        feed(transcript, b"some output\r\n" * 30_000)
        assert "and the end are in" in transcript.take()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 600_000
    assert (tmp_path / "11.txt").exists()


def test_a_file_that_cannot_be_written_costs_only_the_middle(tmp_path):
    (tmp_path / "out").touch()
    transcript = Transcript(SIZE, OutputFile(tmp_path / "out" / "1.txt"))
    feed(transcript, b"line\r\n" * 20_000 + b"last")
    text = transcript.take()
    assert "could not be saved" in text and text.endswith("last")
