import json
import os
import re
import shutil
from pathlib import Path

import pytest

from bob_tui.agent.workflows.gathering import compare_link
from bob_tui.protocol.asks import Declined, Filled, Triaged
from bob_tui.protocol.changes import Finding
from bob_tui.protocol.proposals import Accept, Reject
from bob_tui.protocol.tasks import WorkflowAdvanced
from tests.agent.test_modes import READ
from tests.support.programs import commit_all, git
from tests.support.requests import opens_with, results_in, said_in, tools_of

FINDINGS = [
    {"path": "a.py", "line": 1, "severity": "low", "text": "Odd name."},
    {"path": "a.py", "line": 2, "severity": "high", "text": "Divides by zero."},
]
REVIEW = (
    "Here it is.\n```json\n" + json.dumps({"summary": "One bug.", "findings": FINDINGS}) + "\n```"
)
DRAFT = json.dumps({"title": "Divide", "description": "It's `$(touch marker)` now."})


@pytest.fixture
def branch(ws):
    """A branch with one commit, off a main that a bare remote has."""
    (ws / "a.py").write_text("x = 1\n")
    (ws / ".github").mkdir()
    (ws / ".github/pull_request_template.md").write_text("## Why it matters\n")
    commit_all(ws)
    git(ws, "init", "-q", "--bare", "../remote.git")
    git(ws, "remote", "add", "origin", str(ws.parent / "remote.git"))
    git(ws, "push", "-q", "origin", "main")
    git(ws, "checkout", "-qb", "divide")
    (ws / "a.py").write_text("x = 1\ny = x / 0\n")
    commit_all(ws, "Divide x")
    return ws.parent / "remote.git"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A PATH without gh, to which a test can add its own."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "bash", "sh"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    return folder


async def test_review_pins_findings_and_has_the_chosen_ones_fixed(agent, model, ws, branch):
    (ws / "b.py").write_text("uncommitted = True\n")
    (ws / ".env").write_text("TOKEN=CANARY7\n")
    model.reply(REVIEW)
    model.reply("Fixed.")

    def triage(asked):
        assert [change.path for change in asked.ask.changes] == ["a.py", "b.py"]
        assert asked.ask.findings[0] == Finding("a.py", 2, "high", "Divides by zero.")
        return Triaged((0,))

    assert (await agent.turn("/review main", triage)).outcome == "done"
    assert "+y = x / 0" in said_in(model.requests[0])
    assert tools_of(model.requests[0]) == READ
    assert "CANARY7" not in str(model.requests)
    request = model.requests[1]["messages"][-1]["content"]
    assert ("Divides by zero." in request, "Odd name." in request) == (True, False)
    states = [[step.state for step in event.steps] for event in agent.of(WorkflowAdvanced)]
    assert states[1:] == [["done", "active", "open"], ["done", "done", "active"], []]


async def test_review_works_in_ask_mode_headless_and_as_a_tool(agent, model, ws, branch):
    (ws / "a.py").write_text("x = 1\ny = x / 0\nz = 3\n")
    agent.open(mode="ask", headless=True)
    model.reply("Looks risky.", when=opens_with("Review"))
    model.reply(REVIEW, when=opens_with("The answer has no JSON"))
    await agent.call("start_workflow", workflow_id="review_workflow")
    assert "+z = 3" in said_in(model.requests[1])
    assert "+y = x / 0" not in said_in(model.requests[1])
    assert "`a.py:2` Divides by zero." in results_in(model.requests[-1])[0]


async def test_a_pull_request_is_edited_pushed_and_opened(agent, model, ws, branch, programs):
    gh = programs / "gh"
    gh.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > ../gh-arguments\necho created pull/7\n')
    gh.chmod(0o755)
    model.reply(DRAFT)
    ended = await agent.turn("/create-pr", Filled({"title": "Divide safely"}), Accept(), Accept())
    assert ended.outcome == "done"
    assert "Why it matters" in said_in(model.requests[0])
    assert git(branch, "rev-parse", "divide") == git(ws, "rev-parse", "HEAD")
    assert (ws.parent / "gh-arguments").read_text().splitlines() == [
        *("pr", "create", "--base", "main", "--head", "divide"),
        *("--title", "Divide safely", "--body", "It's `$(touch marker)` now."),
    ]
    assert "created pull/7" in agent.state.root.last_answer
    assert not (ws / "marker").exists()


async def test_without_gh_the_text_is_saved_and_the_link_given(agent, model, branch, programs):
    agent.open(headless=True, allow_commands=["git push"])
    model.reply(DRAFT)
    await agent.turn("/create-pr")
    report = agent.state.root.last_answer
    assert "/compare/main...divide" in report
    assert Path(re.search("saved in `(.*?)`", report)[1]).read_text().startswith("Divide\n\nIt's")
    assert "divide" in git(branch, "branch")


@pytest.mark.parametrize("answers", [(Declined(),), (Filled(), Reject())])
async def test_nothing_is_pushed_without_approval(agent, model, branch, answers):
    model.reply(DRAFT)
    await agent.turn("/create-pr", *answers)
    assert "stopped at" in agent.state.root.last_answer
    assert "divide" not in git(branch, "branch")


async def test_steps_stay_within_the_mode(agent, model, branch):
    agent.open(mode="plan", auto_approve=True)
    model.reply(DRAFT)
    ended = await agent.turn("/create-pr", Filled())
    assert "Mode plan has no execute tools" in ended.message
    assert "divide" not in git(branch, "branch")


async def test_the_base_itself_and_an_unknown_workflow_are_explained(agent, ws, branch):
    git(ws, "checkout", "-q", "main")
    assert "You are on main" in (await agent.turn("/create-pr")).message
    assert "nothing to review" in (await agent.turn("/review")).message
    assert "review_workflow" in (await agent.call("start_workflow", workflow_id="ship")).text


def workflow_file(ws, text):
    os.makedirs(ws / ".bob/workflows")
    (ws / ".bob/workflows/greet.yaml").write_text(text)


async def test_a_users_own_workflow_passes_values_from_step_to_step(agent, model, ws):
    workflow_file(
        ws,
        "steps:\n"
        "- {ask: 'Who, for {{input}}?', fields: [name]}\n"
        "- {agent: 'Greet {{name}}.', save: greeting}\n"
        "- command: echo {{greeting}} > out.txt\n"
        "- {command: touch marker, unless: greeting}\n",
    )
    model.reply("Hello; touch marker")
    await agent.turn("/greet the party", Filled({"name": "the world"}), Accept())
    assert "Greet the world." in said_in(model.requests[0])
    assert (ws / "out.txt").read_text() == "Hello; touch marker\n"
    assert not (ws / "marker").exists()


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("{name: Nothing}", "exactly one of"),
        ("{gather: weather}", "`gather` must be one of"),
        ("{agent: '{{typo}}'}", "no earlier step sets `typo`"),
        ("""{command: 'echo "{{input}}"'}""", "outside quotes"),
    ],
)
async def test_a_broken_workflow_is_skipped_alone(agent, ws, step, reason):
    workflow_file(ws, f"steps:\n- command: ls\n- {step}\n")
    (skipped,) = agent.session.library.skipped
    assert (skipped.path, skipped.line) == (".bob/workflows/greet.yaml", 3)
    assert reason in skipped.reason
    assert set(agent.session.library.workflows) == {"review_workflow", "create_pr_workflow"}


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.com:shop/cart.git",
        "ssh://git@example.com:2222/shop/cart.git",
        "https://me:token@example.com/shop/cart",
    ],
)
def test_the_compare_link_holds_no_credentials(remote):
    assert (
        compare_link(remote, "main", "a#b") == "https://example.com/shop/cart/compare/main...a%23b"
    )
