import random
import re

import pytest
from markdown_it import MarkdownIt

from bob_tui.ui.conversation.markdown import Document
from bob_tui.ui.conversation.rows import LONGEST_PART, plain, width_of, wrap

BLOCKS = [
    "# Title",
    "Heading\n=======",
    "Some **bold** and `code` with 한글 words\nthat go on.",
    "- one\n- two\n  - deeper\n\n  more of two",
    "1. first\n2. second\n   ```sh\n   ls -l\n\n   pwd\n   ```\n3. third",
    "> quoted\n> - item\n>\n> ```\n> code\n> ```",
    "| a | b |\n|---|--:|\n| 1 | two |\n| three | 4 |",
    '```python\ndef f():\n    """Doc\n\n    more"""\n\treturn 1\n```',
    "````md\n```\ninner\n```\n````",
    "---",
    "Code:\n\n    indented\n\n    code",
]


def read(source, final=True):
    document = Document()
    document.extend(source, final)
    return document


def rows(document, width=40):
    return [row for part in document.parts for row in [part.gap, *part.rows(width)] if row]


def shown(source, width=40, final=True):
    lines = ((plain(row.lead) + row.text)[2:] for row in rows(read(source, final), width))
    return [line.rstrip() for line in lines]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## A ##\ntext", ["A", "", "text"]),
        ("1. a\n1. b\n  - c", ["1. a", "2. b", "   ◦ c"]),
        ("- [ ] a\n- [x] b", ["☐ a", "✓ b"]),
        ("> a\nlazy\n>\n> b\n\nc", ["▎ a", "▎ lazy", "▎", "▎ b", "", "c"]),
        ("Name: x\r\nAge: y\r\n", ["Name: x", "Age: y"]),
        ("see __init__.py, a_b_c, 2 * 3 * 4", ["see __init__.py, a_b_c, 2 * 3 * 4"]),
        ("[safe](https://e.test/é) <https://f.test>", ["safe (https://e.test/é) https://f.test"]),
        ("[/x] [k=1, [b <b>x</b> &lt;", ["[/x] [k=1, [b <b>x</b> <"]),
        ("a\x1b[2J &#x202e;\n```\n\x07\rb\n```", ["a␛[2J <U+202E>", "", " ␇␍b"]),
        ("```\n# not a title\n- nor a list", [" # not a title", " - nor a list"]),
        ("Sizes:\nk | v\n-|-\na | b | c", ["Sizes:", "", "k   v", "─   ─────", "a   b | c"]),
        ("t | n\n-|-\n`a|b` | `c || d`", ["t     n", "───   ──────", "a|b   c || d"]),
        (r"C:\me\.config, 1\. \*a\*", [r"C:\me\.config, 1. *a*"]),
        ("```md\n```sh\nls\n```\n```\n*a*", [" ```sh", " ls", " ```", "", "a"]),
        ("k | value\n-|-:\n한 | 1<br>22", ["k    value", "──   ─────", "한       1", "        22"]),
    ],
)
def test_how_markdown_is_shown(source, expected):
    assert shown(source) == expected


def test_a_line_that_its_writer_wrapped_flows_on():
    assert shown("word " * 13 + "end\nof it", width=100) == ["word " * 13 + "end of it"]


def test_a_table_too_wide_for_columns_becomes_records():
    source = "|first name|second name|third name|\n|-|-|-|\n|Ada|King|Lovelace|"
    assert shown(source, 26)[-3:] == [
        "first name: Ada",
        "second name: King",
        "third name: Lovelace",
    ]


def test_marks_that_are_still_open_are_not_shown():
    assert shown("a **bold wo", final=False) == ["a bold wo"]
    assert shown("a **bold*", final=False) == ["a bold"]
    assert shown("run `ls -", final=False) == ["run ls -"]
    assert shown("```\nx\n``", final=False) == [" x"]


@pytest.mark.parametrize("seed", range(20))
def test_streaming_in_any_pieces_ends_as_reading_it_whole(seed):
    chance = random.Random(seed)
    blocks = chance.choices([*BLOCKS, "long " * (LONGEST_PART // 4)], k=6)
    source = "".join(block + chance.choice(["\n", "\n\n"]) for block in blocks)
    document, at = Document(), 0
    while at < len(source):
        step = chance.randint(1, 12 if len(source) < LONGEST_PART else 150)
        document.extend(source[at : at + step])
        for part in document.parts[-2:]:
            part.rows(40)
        at += step
    document.extend("", final=True)
    assert rows(document) == rows(read(source))


@pytest.mark.parametrize("seed", range(20))
def test_the_words_and_the_code_are_those_that_commonmark_finds(seed):
    source = "\n\n".join(random.Random(seed).sample(BLOCKS, 7))
    tokens = MarkdownIt("commonmark").enable("table").parse(source)
    leaves = [leaf for token in tokens for leaf in token.children or [token]]
    ours = " ".join(row.text for row in rows(read(source), 200))
    assert ours.split() == " ".join(leaf.content for leaf in leaves).split()


def test_noise_never_fails_overflows_or_loses_a_word():
    chance = random.Random(3)
    marks = [
        *"#>-*|`~_ \n\n\n\t\\[]",
        "```\n",
        "1. ",
        "- ",
        "    ",
        "|-|\n",
        "가",
        "🙂",
        "\x1b",
        "\r",
    ]
    for _ in range(400):
        source = "".join(chance.choices([*marks, "zz", "zz"], k=40))
        document = Document()
        for at in range(0, len(source), 7):
            document.extend(source[at : at + 7])
        document.extend("", final=True)
        found = rows(document, 30)
        assert all(width_of((plain(row.lead) + row.text).rstrip()) <= 30 for row in found)
        assert not re.search("[\x1b\r\n]", "".join(row.text for row in found))
        if "```" not in source and "~~~" not in source:
            assert "".join(row.text for row in found).count("z") >= source.count("z"), source


def test_wrapping_keeps_every_character_and_fits_the_width():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(
            chance.choices(["a", "word ", " ", "한", "é", "👨‍👩‍👧", "\t", "x" * 30], k=20)
        )
        width = chance.randint(4, 30)
        lines = [plain(line) for line, _ in wrap(((text, "text"),), width)]
        assert "".join(lines) == text
        assert all(width_of(line.rstrip(" ")) <= width for line in lines)
        assert not any(line.startswith(("\u200d", "\u0301", "👩")) for line in lines)


def test_a_string_over_many_lines_is_one_colour_deep_in_a_long_block():
    unit = 'def f():\n    """One\n\n    import two\n    """\n\n'
    parts = read("```python\n" + unit * 500).parts
    assert parts[6 * 400 + 3].rows(80)[0].spans == (("    import two", "syntax.string"),)
