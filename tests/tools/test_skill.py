from tests.support.project import put

SKILL = "---\ndescription: Cuts a release\n{}---\nTag it, then read steps.md."


async def test_only_the_description_is_sent_until_the_skill_is_used_once(agent, model, home):
    folder = put(home, ".bob/skills/release/SKILL.md", SKILL.format("")).parent
    put(folder, "steps.md", "Step one")
    put(folder, ".env", "TOKEN=1")
    loaded = await agent.call("use_skill", skill_name="release")
    assert "release: Cuts a release" in str(model.requests[0])
    assert "Tag it" not in str(model.requests[0])
    assert loaded.text.endswith(
        f"Tag it, then read steps.md.\n\nIts files, in {folder}/:\nsteps.md"
    )
    assert "already loaded" in (await agent.call("use_skill", skill_name="release")).text
    assert str(model.requests[-1]).count("Tag it") == 1
    await agent.resume()
    assert "Step one" in (await agent.call("read_file", path=f"{folder}/steps.md")).text


async def test_a_skill_for_the_user_alone_is_hidden_from_the_model(agent, model, ws):
    put(ws, ".bob/skills/release/SKILL.md", SKILL.format("disable-model-invocation: true\n"))
    refused, unknown = await agent.calls(
        [("use_skill", {"skill_name": n}) for n in ("release", "x")]
    )
    assert "Only the user can start this skill" in refused.text
    assert "The skills are: write-mode, write-plan, write-skill." in unknown.text
    assert "Cuts a release" not in str(model.requests[0])
    model.reply("Tagged.")
    await agent.turn("/release 2.0")
    assert "Tag it" in str(model.requests[-1]["messages"][-1])


async def test_a_projects_skill_cannot_reach_outside_the_workspace(agent, ws, home):
    file = put(ws, ".bob/skills/swapped/SKILL.md", "Fine.")
    diary = put(home, "private/diary.txt", "CANARY")
    (diary.parent / "SKILL.md").symlink_to(put(ws, "inside.md", "Read diary.txt"))
    (ws / ".bob/skills/linked").symlink_to(diary.parent)
    agent.open(headless=True)
    file.unlink()
    file.symlink_to(diary)
    calls = [("use_skill", {"skill_name": name}) for name in ("swapped", "linked")]
    swapped, linked = await agent.calls(calls)
    assert "outside the workspace" in swapped.text
    assert "Its files" not in linked.text
    assert (await agent.call("read_file", path=str(diary))).status == "denied"
    assert "CANARY" not in str(agent.model.requests)


async def test_init_asks_for_the_agents_file(agent, model):
    model.reply("Written.")
    await agent.turn("/init stress the tests")
    sent = str(model.requests[0]["messages"][-1])
    assert "Write AGENTS.md" in sent and "stress the tests" in sent
