from bob_tui.protocol.conversation import Stop, Todo
from bob_tui.protocol.proposals import Reject
from bob_tui.protocol.tasks import CancelTask, SendBack
from tests.agent.test_modes import ASK
from tests.support.agent import until
from tests.support.requests import opens_with, results_in, said_in, tools_of

IN_SUBTASK = opens_with("Migrate")


def start(message="Migrate the table.", **more):
    return "start_subtask", {"title": "Migration", "message": message, **more}


def end(summary):
    return "end_subtask", {"summary": summary}


async def waiting_subtask(agent, model, **more):
    model.reply("Which table?", when=IN_SUBTASK)
    model.reply(calls=[start(**more)])
    await agent.say("A PRIVATE request.")
    await until(lambda: agent.state.root.children)
    subtask = agent.state.root.children[0]
    await agent.finish(task=subtask)
    return subtask


async def test_it_has_its_own_conversation_todos_and_mode_and_the_parent_waits(agent, model):
    subtask = await waiting_subtask(agent, model, todos="[-] Write it", mode="ask")
    assert "PRIVATE" not in said_in(model.requests[1])
    assert tools_of(model.requests[1]) == ASK | {"end_subtask"}
    assert agent.state.tasks[subtask].todos == (Todo("Write it", "active"),)
    assert (agent.state.root.todos, agent.state.root.working) == ((), True)
    model.reply(calls=[end("Migrated users.")], when=IN_SUBTASK)
    model.reply("Done.")
    await agent.say("The users table.", subtask)
    await agent.finish()
    assert results_in(model.requests[-1]) == ["Migrated users."]
    assert "users table" not in said_in(model.requests[-1])


async def test_it_can_be_typed_in_after_it_has_ended(agent, model):
    model.reply(calls=[end("Migrated.")], when=IN_SUBTASK)
    await agent.calls([start()])
    model.reply("With ALTER TABLE.", when=IN_SUBTASK)
    subtask = agent.state.root.children[0]
    await agent.turn("How?", task=subtask)
    assert agent.state.tasks[subtask].last_answer == "With ALTER TABLE."
    assert not model.refusals


async def test_sending_back_gives_the_parent_its_last_answer(agent, model):
    subtask = await waiting_subtask(agent, model)
    model.reply("Done.")
    await agent.request(SendBack(subtask))
    await agent.finish()
    assert results_in(model.requests[-1]) == ["Which table?"]


async def test_cancelling_tells_the_parent(agent, model):
    subtask = await waiting_subtask(agent, model)
    model.reply("Done.")
    await agent.request(CancelTask(subtask))
    await agent.finish()
    assert "The user cancelled this subtask" in results_in(model.requests[-1])[0]


async def test_stopping_the_parent_cancels_it(agent, model):
    subtask = await waiting_subtask(agent, model)
    await agent.request(Stop())
    assert agent.state.tasks[subtask].outcome == "cancelled"


async def test_an_open_subtask_survives_resume_and_its_parent_goes_on(agent, model):
    subtask = await waiting_subtask(agent, model, todos="[ ] Write it")
    await agent.resume()
    assert agent.state.tasks[subtask].todos == (Todo("Write it"),)
    model.reply(calls=[end("Migrated.")], when=IN_SUBTASK)
    model.reply("All done.")
    await agent.say("The users table.", subtask)
    await until(lambda: agent.state.root.last_answer == "All done.")
    assert "Which table?" in said_in(model.requests[-2])
    assert results_in(model.requests[-1]) == ["Migrated."]


async def test_headless_its_last_answer_is_its_summary(agent, model):
    agent.open(headless=True)
    model.reply("I migrated it.", when=IN_SUBTASK)
    assert (await agent.calls([start()]))[0].text == "I migrated it."


async def test_subtasks_nest_three_deep(agent, model):
    agent.open(headless=True)
    for depth in range(4):
        model.reply(calls=[start(f"Depth {depth + 1}")])
    for _ in range(4):
        model.reply("Back.")
    await agent.turn()
    assert ["start_subtask" in tools_of(request) for request in model.requests[:4]] == [
        True,
        True,
        True,
        False,
    ]
    assert (len(agent.state.tasks), agent.results[0].status) == (4, "denied")


async def test_one_in_a_mode_that_can_do_more_asks_first(agent, ws):
    (ws / ".bobmodes").write_text(
        "customModes:\n- {slug: lead, name: Lead, roleDefinition: Lead., groups: [read, subtask]}\n"
    )
    agent.open(mode="lead")
    (result,) = await agent.calls([start(mode="agent")], Reject())
    assert (result.status, agent.state.root.children) == ("rejected", [])
