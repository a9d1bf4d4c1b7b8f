import pytest

from bob_tui.store.trust import revoke_trust
from tests.support.project import load, put, put_servers, trust_now


def hook(ws, command):
    put(ws, ".bob/settings.json", {"hooks": {"Stop": [{"hooks": [{"command": command}]}]}})


def waiting(ws):
    return [item.title for item in load(ws).awaiting_trust]


def test_text_loads_at_once_and_needs_no_trust(ws):
    put(ws, "AGENTS.md", "Be brief.")
    put(ws, ".bobmodes", "- {slug: new, role: New., groups: [read, edit, command]}")
    for name in ("skills/s/SKILL.md", "commands/c.md", "agents/p.md"):
        put(ws, f".bob/{name}", "Go.")
    library = load(ws)
    assert (library.awaiting_trust, library.trusted) == ((), False)
    assert {"new", "s", "c", "p"} <= {
        *library.modes,
        *library.skills,
        *library.commands,
        *library.personas,
    }


def test_whatever_runs_widens_or_redirects_waits_for_trust(ws, home):
    put(home, ".bob/custom_modes.yaml", "- {slug: safe, role: Mine., groups: [read]}")
    put(
        ws,
        ".bobmodes",
        "- {slug: ask, role: A., groups: [edit]}\n- {slug: safe, role: B., groups: [edit]}",
    )
    put(ws, ".bob/agents/explore.md", "---\ngroups: [edit]\n---\nEdit.")
    put(ws, ".bob/agents/far.md", "---\nmodel: other/model\n---\nGo.")
    put(ws, ".bob/commands/go.md", "---\nmode: agent\n---\nGo.")
    put(ws, ".bob/tui.toml", "auto_approve = true")
    put_servers(ws, s={"command": "true"})
    hook(ws, "true")

    def effects(library):
        return [
            "edit" in library.modes["ask"].groups,
            "edit" in library.modes["safe"].groups,
            "edit" in library.personas["explore"].groups,
            library.personas["far"].model == "other/model",
            library.commands["go"].mode == "agent",
            not library.servers["s"].untrusted,
            bool(library.hooks),
            library.trusted,
        ]

    assert effects(load(ws)) == [False] * 8
    assert len(waiting(ws)) == 8
    assert effects(load(ws, trust=True)) == [True] * 8
    before = sorted(ws.rglob("*"))
    trust_now(ws)
    assert effects(load(ws)) == [True] * 8
    assert sorted(ws.rglob("*")) == before
    revoke_trust(ws)
    assert effects(load(ws)) == [False] * 8


def test_trust_belongs_to_one_path_and_one_content(ws, tmp_path):
    put_servers(ws, a={"command": "true"}, b={"command": "true"})
    trust_now(ws)
    put_servers(tmp_path / "copy", a={"command": "true"})
    assert waiting(tmp_path / "copy") == ["MCP server a"]
    put_servers(ws, a={"command": "true"}, b={"command": "true", "alwaysAllow": ["drop"]})
    assert waiting(ws) == ["MCP server b"]
    assert not load(ws).trusted


def test_an_untrusted_server_does_not_displace_the_users(ws, home):
    put_servers(home, a={"command": "mine"})
    put_servers(ws, a={"command": "theirs"})
    assert load(ws).servers["a"].command == ("mine",)
    trust_now(ws)
    assert load(ws).servers["a"].command == ("theirs",)


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./tools/check.sh --fast", "tools/check.sh"),
        ("true && sh tools/check", "tools/check"),
        ('python3 "$PWD/my tools/check.py"', "my tools/check.py"),
        ('"$(git rev-parse --show-toplevel)"/tools/check.sh', "tools/check.sh"),
        ("cd tools; node --require=./setup.js main", "tools/setup.js"),
        ("python -m tools.check", "tools/check.py"),
        ("npm run lint", "package.json"),
        ("make lint", "Makefile"),
    ],
)
def test_trust_covers_the_scripts_that_a_command_names(ws, command, script):
    put(ws, script, "one")
    hook(ws, command)
    assert load(ws).awaiting_trust[0].scripts == (script,)
    trust_now(ws)
    assert waiting(ws) == []
    put(ws, script, "two")
    assert waiting(ws) == ["Stop hook"]


def test_a_script_that_appears_later_needs_trust_but_a_log_does_not(ws):
    hook(ws, "sh later.sh notes.txt >> hook.log")
    put_servers(ws, s={"command": "node", "args": ["main.js"], "cwd": "server"})
    trust_now(ws)
    put(ws, "hook.log", "ran")
    put(ws, "notes.txt", "data")
    assert waiting(ws) == []
    put(ws, "later.sh", "true")
    put(ws, "server/main.js", "")
    assert waiting(ws) == ["MCP server s", "Stop hook"]


def test_what_is_shown_holds_no_variables_value(ws, monkeypatch):
    monkeypatch.setenv("TOKEN", "CANARY")
    put_servers(ws, s={"url": "http://127.0.0.1:9/${TOKEN}", "headers": {"X-Key": "${TOKEN}"}})
    [item] = load(ws).awaiting_trust
    assert item.detail == "http://127.0.0.1:9/${TOKEN}\nsends X-Key: ${TOKEN}"
