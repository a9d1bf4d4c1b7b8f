import random

import pytest

from bob_tui.symbols.finding import may_define
from bob_tui.symbols.languages import LANGUAGES, language_of
from bob_tui.symbols.outline import outline
from bob_tui.symbols.parsing import Source
from tests.symbols.samples import SAMPLES


def described(name, content):
    return [
        f"{each.first}{f'-{each.last}' * (each.last != each.first)} {each.kind} {each.path}"
        for each in outline(Source.of(name, content)).symbols
    ]


def test_every_language_has_a_sample():
    assert {language_of(name) for name in SAMPLES} == set(LANGUAGES)


@pytest.mark.parametrize("name", SAMPLES)
def test_kinds_lines_and_nesting(name):
    text, expected = SAMPLES[name]
    assert described(name, text.encode()) == expected.split(", ")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_saved_on_windows_reads_alike(name):
    text = SAMPLES[name][0]
    for encoding in ("utf-8-sig", "utf-16"):
        saved = text.rstrip().replace("\n", "\r\n").encode(encoding)
        assert described(name, saved) == described(name, text.encode())


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_quick_test_passes_the_line_of_every_definition(name, ending):
    source = Source.of(name, SAMPLES[name][0].replace("\n", ending).encode())
    for symbol in outline(source).symbols:
        line = source.lines[source.position(symbol.name_at)[0]]
        assert may_define(source.language, symbol.name, line), symbol.path


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.py",
            "def a():\n    f(1,\n\ndef bad(:\n\nclass K:\n    def m(self): pass\n",
            ["function a", "class K", "method K/m"],
        ),
        (
            "a.py",
            "class K:\n    def a(self):\n        x = [\n\n    def b(self):\n        pass\n",
            ["class K", "method K/a", "method K/b"],
        ),
        (
            "a.js",
            "function b( {\nclass K { m() {} }\nfunction c() {}\n",
            ["class K", "method K/m", "function c"],
        ),
        (
            "a.rb",
            "class A\n  def a\n    if x\n  end\n\n  def b\n  end\nend\n",
            ["class A", "method A/a", "method A/b"],
        ),
        (
            "a.py",
            "<<<<<<< HEAD\ndef a():\n    pass\n=======\ndef b():\n    pass\n>>>>>>> x\n",
            ["function a", "function b"],
        ),
    ],
)
def test_a_broken_file_gives_the_symbols_that_can_be_read(name, text, expected):
    found = [row.split(" ", 1)[1] for row in described(name, text.encode())]
    assert [row for row in found if "bad" not in row] == expected


@pytest.mark.parametrize("name", SAMPLES)
def test_whatever_the_damage_symbols_lie_within_the_file(name):
    chance, clean = random.Random(name), SAMPLES[name][0].encode()
    for _ in range(40):
        data = bytearray(clean)
        for _ in range(chance.randint(1, 5)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 9)] = chance.choice(
                [b"", b"{", b"(", b'"', b"\xff", b"\n"]
            )
        found = outline(Source.of(name, bytes(data)))
        for symbol in found.symbols:
            assert 1 <= symbol.first <= symbol.last <= len(found.source.lines), data
            assert symbol.name, data
            assert "\n" not in found.signature(symbol)


def test_deep_nesting_is_read_as_far_as_the_limit():
    text = "function f() {\n" * 3000 + "}\n" * 3000
    assert len(described("a.js", text.encode())) == 100
