"""Files as released versions wrote them. They are never regenerated: a new format adds a folder."""

import shutil
from pathlib import Path

import pytest

from bob_tui.protocol.conversation import Todo
from bob_tui.protocol.permissions import Permissions
from bob_tui.protocol.rewind import ListRewindPoints, PreviewRewind, Rewind
from bob_tui.settings.file import user_settings_path
from bob_tui.store.folders import project_folder, session_folder
from bob_tui.store.keys import keys_path, load_keys
from tests.support.requests import said_in

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def journal(request, ws):
    stored = request.param
    shutil.copytree(stored / "workspace", ws, dirs_exist_ok=True)
    shutil.copytree(stored / "session", session_folder("stored"), copy_function=shutil.copy)
    shutil.copytree(stored / "project", project_folder(ws))
    shutil.copy(stored / "keys.json", keys_path())
    user_settings_path().parent.mkdir(parents=True)
    shutil.copy(stored / "config.toml", user_settings_path())
    path = session_folder("stored") / "journal.jsonl"
    path.write_bytes(path.read_bytes().replace(b"$WORKSPACE", bytes(ws)))
    return path


async def test_the_session_its_rules_trust_keys_and_settings_open_whole(journal, agent, model):
    events = len(journal.read_bytes().splitlines()) - 1
    session = agent.open(resume="stored")
    state = session.state
    assert len(state.records) == events
    assert (state.root.mode, state.root.last_answer) == ("plan", "A plan.")
    assert state.root.todos == (Todo("Read", "done"), Todo("Change", "active"))
    assert state.view == {"draft": "half a thought"}
    assert {rule.pattern for rule in state.status(Permissions).rules} == {
        "docs/*",
        "make test",
        "git push",
    }
    assert (session.settings.theme, session.settings.max_turns) == ("carbon-light", 77)
    assert load_keys().accounts == {"openai": {"api_key": "not-a-real-key"}}
    model.reply("Still here.")
    assert (await agent.turn()).outcome == "done"
    assert "Change the notes." in said_in(model.requests[0])
    assert "Be tidy." in said_in(model.requests[0])


async def test_its_checkpoints_can_be_rewound_to(journal, agent, ws):
    agent.open(resume="stored")
    first = (await agent.request(ListRewindPoints()))[-1]
    plan = await agent.request(PreviewRewind(first.id))
    await agent.request(Rewind(first.id, plan.changes))
    assert (ws / "notes.txt").read_text() == "one\ntwo\n"
    assert not (ws / "made.txt").exists()
