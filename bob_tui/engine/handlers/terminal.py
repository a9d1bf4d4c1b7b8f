"""The terminal pane's requests. One that names a job which has gone does nothing."""

from bob_tui.agent.session import Session
from bob_tui.engine.handlers import handles
from bob_tui.protocol import terminal
from bob_tui.terminal.job import Job


async def _displayed(session: Session, id: str) -> Job | None:
    """Waits for the emulator first. Requests keep their order meanwhile."""
    await session.jobs.emulator_loaded()
    job = session.jobs.find(id)
    if job:
        session.jobs.viewer.touched(job, at_once=True)
    return job


@handles(terminal.WatchTerminal)
async def watch(session: Session, request: terminal.WatchTerminal) -> None:
    await session.jobs.watch(request)


@handles(terminal.FrameDrawn)
async def drawn(session: Session, request: terminal.FrameDrawn) -> None:
    session.jobs.viewer.drawn()


@handles(terminal.PressKey)
async def press(session: Session, request: terminal.PressKey) -> None:
    if job := await _displayed(session, request.job):
        job.display.viewport.follow()
        job.type(job.display.keyboard.key(request.key, request.text))


@handles(terminal.PasteText)
async def paste(session: Session, request: terminal.PasteText) -> None:
    if job := await _displayed(session, request.job):
        job.display.viewport.follow()
        job.type(job.display.keyboard.paste(request.text))


@handles(terminal.MoveMouse)
async def move_mouse(session: Session, request: terminal.MoveMouse) -> None:
    if job := await _displayed(session, request.job):
        job.send(job.display.keyboard.mouse(request.action, request.button, request.x, request.y))


@handles(terminal.ScrollTerminal)
async def scroll(session: Session, request: terminal.ScrollTerminal) -> None:
    if not (job := await _displayed(session, request.job)):
        return
    if job.display.emulator.full_screen and job.entered:  # it has no scrollback but its own
        arrow = job.display.keyboard.key("up" if request.rows < 0 else "down", "")
        job.send(arrow * min(abs(request.rows), job.process.size.rows))
    else:
        job.display.viewport.scroll(request.rows)


@handles(terminal.SelectCells)
async def select_cells(session: Session, request: terminal.SelectCells) -> None:
    if not (job := await _displayed(session, request.job)):
        return
    viewport = job.display.viewport
    match request.how:
        case "start":
            viewport.select_from(request.x, request.y)
        case "extend":
            viewport.select_to(request.x, request.y)
        case "clear":
            viewport.clear_selection()
        case unit:
            viewport.select_around(request.x, request.y, unit)


@handles(terminal.SelectRows)
async def select_rows(session: Session, request: terminal.SelectRows) -> None:
    if job := await _displayed(session, request.job):
        job.display.viewport.select_rows(request.step, request.extend)


@handles(terminal.CopyTerminal)
async def copy(session: Session, request: terminal.CopyTerminal) -> str:
    job = await _displayed(session, request.job)
    return job.display.viewport.copy() if job else ""


@handles(terminal.OpenShell)
async def open_shell(session: Session, request: terminal.OpenShell) -> None:
    session.jobs.viewer.set_pane(request.columns, request.rows)
    session.jobs.open_shell()


@handles(terminal.BackgroundJob)
async def background(session: Session, request: terminal.BackgroundJob) -> None:
    if (job := session.jobs.find(request.job)) and job.alive:
        job.send_to_background()


@handles(terminal.StopJob)
async def stop(session: Session, request: terminal.StopJob) -> None:
    if job := session.jobs.find(request.job):
        await job.stop("stopped by the user")
