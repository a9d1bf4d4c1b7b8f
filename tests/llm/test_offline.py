"""The installed command contacts the model and nothing else."""

import json
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from bob_tui.llm.model import ModelError
from tests.support import fence as fencing
from tests.support.wires import WIRES, settings_for

WATCH = """
import runpy
def report(line):
    with open({log!r}, "a") as log:
        print(line, file=log)
runpy.run_path({fence!r})["Fence"](report).ports = {{{port}}}
report("watching")
"""


def test_start_up_and_a_turn_on_each_wire_try_no_other_connection(command, model, ws, tmp_path):
    log = tmp_path / "attempts"
    watch = WATCH.format(log=str(log), fence=fencing.__file__, port=model.port)
    (tmp_path / "sitecustomize.py").write_text(watch)
    (ws / ".env").write_text("APP_DB=main\n")
    # One engine serves all five, by way of a subagent on each wire.
    for wire in WIRES:
        persona = ws / ".bob" / "agents" / f"{wire}.md"
        persona.parent.mkdir(parents=True, exist_ok=True)
        persona.write_text(f"---\ndescription: x\nmodel: {WIRES[wire][0]}\n---\nBe brief.\n")
        model.reply(calls=[("spawn_subagent", {"name": wire, "description": "Say hello."})])
        model.reply(f"Hello by {wire}.")
    model.reply(calls=[("execute_command", {"command": "echo db=${APP_DB:-unset}"})])
    model.reply("Done.")
    variables = {"PYTHONPATH": str(tmp_path), "LITELLM_MODE": "DEV"}
    for wire, prefix in {"anthropic": "ANTHROPIC", "gemini": "GEMINI", "ollama": "OLLAMA"}.items():
        variables[f"{prefix}_API_BASE"] = settings_for(wire, model)["api_base"]
        variables[f"{prefix}_API_KEY"] = "test"

    done = command("run", "--trust", "--auto-approve", "--reasoning-effort=low", "Go.", **variables)

    assert done.returncode == 0, done.stderr
    assert len({Path(path).name for path in model.paths}) == len(WIRES)
    assert all(f"Hello by {wire}." in json.dumps(model.requests[-1]) for wire in WIRES)
    assert log.read_text().splitlines().count("watching") >= 2
    assert set(log.read_text().splitlines()) == {"watching"}
    assert "db=unset" in json.dumps(model.requests[-1])


def test_the_two_malicious_releases_of_litellm_can_never_be_installed():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["dependencies"])
    allowed = next(each for each in requirements if each.name == "litellm").specifier
    assert list(allowed.filter(["1.82.7", "1.82.8", "1.115.1"])) == ["1.115.1"]


async def test_the_fence_does_see_litellm_s_connections(talk, fence):
    fence.ports = set()
    with pytest.raises(ModelError, match="Cannot reach"):
        await talk.reply()
    assert str(talk.server.port) in fence.attempts.pop()
    fence.attempts.clear()
