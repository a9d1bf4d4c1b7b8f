import os

from tests.support.project import load, put, skips


def texts(rules):
    return [rule.text for rule in rules]


def test_rules_come_in_order_and_only_for_their_mode(ws, home):
    put(home, ".bob/AGENTS.md", "user agents")
    put(home, ".bob/rules-plan/a.md", "user plan")
    for name in ("AGENTS.md", ".bobrules", ".bob/rules/b.xml", ".bob/rules/A/z.txt"):
        put(ws, name, name)
    for slug in ("code", "advanced", "agent", "plan"):
        put(ws, f".bob/rules-{slug}/r.md", slug)
    shared = ["AGENTS.md", ".bob/rules/A/z.txt", ".bob/rules/b.xml", ".bobrules"]
    library = load(ws)
    assert texts(library.rules("agent")) == ["user agents", *shared, "advanced", "agent", "code"]
    assert texts(library.rules("plan")) == ["user agents", "user plan", *shared, "plan"]
    assert library.skipped == ()


def test_litter_is_passed_over_and_a_copy_is_sent_once(ws):
    for name in (".DS_Store", "a.bak", "a.log", "a.tmp"):
        put(ws, f".bob/rules/{name}", "litter")
    put(ws, ".bob/rules/empty.md", " \n")
    put(ws, ".bob/rules-code/r.md", "Test first.")
    put(ws, ".bob/rules-advanced/r.md", "Test first.\r\n".encode("utf-8-sig"))
    assert (texts(load(ws).rules("agent")), load(ws).skipped) == (["Test first."], ())


def test_no_link_brings_an_outside_secret_or_ignored_file_into_the_rules(ws, home):
    put(ws, ".bobignore", "private/\n")
    rules = put(ws, ".bob/rules/fine.md", "fine").parent
    (rules / "a.md").symlink_to(put(home, "diary.txt", "CANARY"))
    (rules / "b.md").symlink_to(put(ws, ".env", "CANARY"))
    (rules / "c.md").symlink_to(put(ws, "private/x.md", "CANARY"))
    (rules / "d").symlink_to(home)
    (rules / "loop").symlink_to(rules)
    library = load(ws)
    assert texts(library.rules("agent")) == ["fine"]
    assert {path[11:]: reason for path, _, reason in skips(library)} == {
        "a.md": f"it links to {home}/diary.txt, outside the workspace",
        "b.md": ".env is likely to hold a secret",
        "c.md": "it is excluded by .bobignore",
        "d": f"it links to {home}, outside the workspace",
    }


def test_what_is_not_text_is_skipped_with_the_cause(ws):
    rules = put(ws, ".bob/rules/a.png", b"\x89PNG\0").parent
    put(rules, "b.md", b"one\ncaf\xe9\n")
    put(rules, "c.md", b"x" * 600_000)
    os.mkfifo(rules / "d.md")
    (rules / "e.md").symlink_to("gone.md")
    assert [(line, reason) for _, line, reason in skips(load(ws))] == [
        (0, "it is not UTF-8 text (it is binary, or saved as UTF-16)"),
        (2, "it is not UTF-8 text; save it as UTF-8"),
        (0, "it is larger than 512 KiB"),
        (0, "it is not a regular file"),
        (0, "it links to gone.md, which does not exist"),
    ]


def test_rules_past_the_total_limit_are_listed(ws):
    for number in range(10):
        put(ws, f".bob/rules/{number}.md", str(number).encode() * 500_000)
    assert [each.path for each in load(ws).skipped] == [".bob/rules/9.md"]


def test_subfolders_rules_are_found_above_a_touched_path(ws):
    for name in ("AGENTS.md", "a/AGENTS.md", "a/b/AGENTS.md", "c/AGENTS.md", "../AGENTS.md"):
        put(ws, name, name)
    library = load(ws)
    assert texts(library.folder_rules("a/b/new.py")) == ["a/AGENTS.md", "a/b/AGENTS.md"]
    assert texts(library.folder_rules("c")) == ["c/AGENTS.md"]
    assert library.folder_rules("top.py") == library.folder_rules("../outside.py") == []


def test_a_workspace_that_is_the_home_folder_reads_the_users_files_once(home):
    put(home, ".bob/rules/r.md", "mine")
    put(home, ".bob/mcp.json", {"mcpServers": {"mine": {"command": "true"}}})
    library = load(home)
    assert [rule.source for rule in library.all_rules()] == ["~/.bob/rules/r.md"]
    assert library.awaiting_trust == ()
