from tests.support.agent import until
from tests.support.mcp_server import entry, recorded, tool
from tests.support.project import put, put_servers
from tests.support.workbench import dialog


async def test_the_server_list_is_live_and_shows_tools_and_log(app, home, tmp_path):
    record = tmp_path / "record.jsonl"
    docs = entry(record, tools=[tool("look[/b")], stderr="Warming [up\x1b[2J\n")
    put_servers(home, docs=docs, gone={"command": "no-such-program"})
    async with app(size=(120, 50)) as ui:
        await ui.send("/mcp")
        await ui.shows("1 tool · about")
        await ui.shows("no-such-program was not found")
        await ui.press("ctrl+r")
        await until(lambda: len(recorded(record, "tools/list")) == 2)
        await ui.session.mcp.settled()
        await ui.press("enter")
        for shown in ("look[/b", "/docs:greet", "@docs:note://today", "Warming [up"):
            await ui.shows(shown)
        await ui.press("escape")
        await ui.shows("MCP servers")
        await ui.press("ctrl+e")
        await ui.shows("disabled")
        assert ui.session.mcp.tools == {}


async def test_trust_is_given_by_its_own_key_and_not_by_enter(app, ws):
    put_servers(ws, s={"command": "touch", "args": ["marker"]})
    async with app(size=(80, 24)) as ui:
        await ui.shows("touch marker")
        await until(lambda: ui.app.screen.listening)
        await ui.press("enter", "space")
        assert ui.session.library.awaiting_trust
        await ui.press("y")
        await until((ws / "marker").exists)


async def test_skills_finds_new_files_and_lists_what_was_skipped(app, ws):
    async with app(size=(80, 24)) as ui:
        put(ws, ".bob/skills/release/SKILL.md", "Cuts a [release")
        put(ws, ".bob/skills/flag/SKILL.md", "---\nuser-invocable: maybe\n---\nGo.")
        await ui.send("/skills")
        await ui.shows("Cuts a [release")
        await ui.press("enter")
        await ui.shows(".bob/skills/flag/SKILL.md:2")
        await ui.shows("must be true or false")
        await ui.press("escape")
        await ui.shows("Cuts a [release")
        await ui.send("release")
        await ui.shows("/release")


async def test_trust_is_settled_before_the_first_message_is_sent(app, model, ws):
    hook = {"hooks": [{"command": "echo FROM-THE-HOOK"}]}
    put(ws, ".bob/settings.json", {"hooks": {"UserPromptSubmit": [hook]}})
    model.reply("Hello there.")
    async with app(prompt="Hi") as ui:
        await dialog(ui, "Trust this project?")
        assert not ui.session.state.root.history
        await ui.type("y")
        await ui.shows("Hello there.")
    assert "FROM-THE-HOOK" in str(model.requests[0])
