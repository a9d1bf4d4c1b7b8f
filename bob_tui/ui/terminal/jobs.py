"""`/jobs`: lists the jobs, to go to one or to stop it."""

from typing import Any, cast

from textual.app import App

from bob_tui.protocol.terminal import SHELL, JobInfo, JobList, StopJob
from bob_tui.ui.picker import Choice, Picker
from bob_tui.ui.terminal import drawing
from bob_tui.ui.terminal.pane import TerminalPane
from bob_tui.ui.workbench import Workbench

STOP_KEY = "ctrl+x"


async def jobs(workbench: Workbench, argument: str) -> None:
    while True:
        listed = workbench.state.status(JobList).jobs
        commands = [job for job in reversed(listed) if job.id != SHELL]
        commands.sort(key=lambda job: bool(job.ending))
        shell_runs = any(job.id == SHELL and not job.ending for job in listed)
        shell = Choice(SHELL, "$ Your own shell", "running" if shell_runs else "not started")
        picker = Picker("Jobs", [*map(_choice, commands), shell], {STOP_KEY: "stop"}, choose="show")
        picked = await workbench.show(picker)
        if not picked:
            return
        if picked.action != STOP_KEY:
            break
        await workbench.request(StopJob(picked.value))
    pane = cast(App[Any], workbench).screen.query_one(TerminalPane)
    if picked.value == SHELL:
        pane.enter(SHELL)
    else:
        pane.browse(picked.value)


def _choice(job: JobInfo) -> Choice:
    label = f"{drawing.mark(job)[0]} {job.id}  {drawing.name(job)}"
    return Choice(job.id, label, drawing.standing(job))
