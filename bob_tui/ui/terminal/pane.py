"""Shows one job's terminal, which lives in the engine, and passes on what the user does to it."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from msgspec.structs import replace
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.geometry import Offset, Size
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from bob_tui.protocol import terminal
from bob_tui.protocol.base import Event, UserError
from bob_tui.protocol.session import Opened
from bob_tui.protocol.terminal import SHELL, JobInfo, JobList, Run, TerminalFrame, WatchTerminal
from bob_tui.protocol.text import counted
from bob_tui.ui.display.app import DisplayApp
from bob_tui.ui.panes.arrangement import ORDER, TERMINAL, arrange
from bob_tui.ui.terminal import drawing
from bob_tui.ui.terminal.keys import KEYMAP
from bob_tui.ui.terminal.mouse import Mouse
from bob_tui.ui.theme import palette
from bob_tui.ui.workbench import Workbench

ALL_ROWS = 1_000_000
GUTTER = 1
# Long enough for the next key of someone who has not seen the command end.
LINGER_SECONDS = 1.0
_NO_FRAME = TerminalFrame("", 0, {})


class TerminalPane(Widget, can_focus=True):
    """Focused, it is browsed with its own keys. `capturing`, it hands every key to the job."""

    BINDINGS = KEYMAP.bindings()
    ALLOW_SELECT = False  # the engine selects, since only it has the scrollback
    DEFAULT_CSS = "TerminalPane { height: 1fr; padding-left: 1; }"

    class Changed(Message):
        """The summary is another."""

    class Left(Message):
        pass

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self.capturing = False
        self._workbench = workbench
        self._session = ""
        self._listed: JobList | None = None
        self._jobs: dict[str, JobInfo] = {}
        self._shown = ""
        self._watched: WatchTerminal | None = None
        self._on_screen = False
        self._frame = _NO_FRAME
        self._rows: dict[int, tuple[Run, ...]] = {}
        self._extending = False
        self._leaving: Timer | None = None
        self._drawn_tabs: object = None
        self._mouse = Mouse(workbench, lambda: self.run_worker(self._copy()))

    @property
    def has_content(self) -> bool:
        return bool(self._shown)

    @property
    def summary(self) -> str:
        """The standing comes first, because a long command is cut off."""
        job = self._jobs.get(self._shown)
        if not job or (job.id == SHELL and not job.ending):
            return "your shell" if self._shown == SHELL else ""
        standing = "typing" if self.capturing and not job.ending else drawing.standing(job)
        return f"{standing} · {drawing.name(job)}"

    @property
    def can_background(self) -> bool:
        return bool(self._foreground())

    @property
    def wants_input(self) -> bool:
        return any(job.waiting for job in self._foreground())

    @property
    def cursor_screen_offset(self) -> Offset:
        x, y = self._frame.cursor or (0, 0)
        return self.content_region.offset + Offset(x, y + self._top)

    def sync(self, events: Sequence[Event]) -> None:
        state = self._workbench.state
        if state.id != self._session or any(isinstance(event, Opened) for event in events):
            if self._session:
                self.action_leave()
                self._jobs, self._shown, self._rows = {}, "", {}
            self._session, self._watched, self._listed = state.id, None, None
        if (listed := state.status(JobList)) != self._listed:
            self._listed = listed
            self._take_jobs(listed)
        for event in events:
            if isinstance(event, TerminalFrame):
                self._take_frame(event)

    def enter(self, job: str = "") -> None:
        """Types into `job`, or else into what most likely needs the user."""
        shown = self._jobs.get(self._shown)
        candidates = sorted(self._foreground(), key=lambda job: not job.waiting)
        if shown and not shown.ending and (shown.waiting or not candidates):
            candidates.insert(0, shown)
        job = job or (candidates[0].id if candidates else SHELL)
        if job == SHELL:
            self._workbench.post(terminal.OpenShell())
            if SHELL not in self._jobs or self._jobs[SHELL].ending:
                self._watched = None
        self._stay()
        self.capturing = True
        self._choose(job)
        self.screen.set_focus(self, scroll_visible=False)

    def browse(self, job: str) -> None:
        self._choose(job)
        self.focus(scroll_visible=False)

    def background_current(self) -> None:
        if job := self._current():
            self._workbench.post(terminal.BackgroundJob(job))

    def stop_current(self) -> None:
        """For the user's `!command`, which is part of no turn."""
        if job := self._current():
            self._workbench.post(terminal.StopJob(job))

    def take_input(self, event: events.Event) -> bool:
        """Called before any binding sees a key or a paste. True if it went to the job."""
        if not self.capturing:
            return False
        self._stay()
        if isinstance(event, events.Paste):
            self._workbench.post(terminal.PasteText(self._shown, event.text))
        elif isinstance(event, events.Key):
            bound = self._bindings.key_to_bindings.get(event.key, ())
            if any(binding.action == "leave" for binding in bound) or (
                event.key == "escape" and not self._alive
            ):
                self.action_leave()
            else:
                self._workbench.post(
                    terminal.PressKey(self._shown, event.key, event.character or "")
                )
        return True

    def render_line(self, y: int) -> Strip:
        width, base = self.size.width, self.rich_style
        if y < self._top:
            labels = [label.render(self.app.console) for _, label in self._tabs()]
            strip = Strip([segment for label in labels for segment in label]).apply_style(base)
            return strip.adjust_cell_length(width, base)
        y -= self._top
        strip = drawing.row_strip(self._rows.get(y, ()), base, palette(self))
        strip = drawing.fitted(strip, width, base, palette(self))
        if self.capturing and self._alive and self._frame.cursor and self._frame.cursor[1] == y:
            strip = drawing.with_cursor(strip, self._frame.cursor[0])
        if self._frame.below and y == self._frame.height - 1:
            words = f" ↓ {counted(self._frame.below, 'row')} "
            badge = Strip([Segment(words, base + palette(self)["accent"])])
            strip = Strip.join([strip.crop(0, max(0, width - badge.cell_length)), badge])
        return strip

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self.capturing or action == "leave":
            return self.capturing and action == "leave"
        return {
            "next_tab": len(self._tabbed()) > 1,
            "stop": self._alive,
            "unselect": self._frame.selecting,
        }.get(action, True)

    def hint_for(self, action: str) -> str | None:
        if action == "leave":
            others = (
                "every other key goes to the program" if self._alive else "the command has ended"
            )
            return f"leave; {others}"
        if action == "enter" and not self._alive:
            return ""
        if action == "select" and self._frame.selecting:
            return "move" if self._extending else "extend"
        return "copy all" if action == "copy" and not self._frame.selecting else None

    def action_leave(self) -> None:
        if self.capturing:
            self._release()
            self.post_message(self.Left())

    def action_enter(self) -> None:
        self.enter(self._shown if self._alive else SHELL)

    def action_shell(self) -> None:
        self.enter(SHELL)

    def action_next_tab(self, step: int = 1) -> None:
        ids = [job.id for job in self._tabbed()]
        if self._shown in ids:
            self._choose(ids[(ids.index(self._shown) + step) % len(ids)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)

    def action_stop(self) -> None:
        self._workbench.post(terminal.StopJob(self._shown))

    def action_select(self) -> None:
        self._extending = self._frame.selecting and not self._extending
        self._workbench.post(terminal.SelectRows(self._shown, 0, self._extending))
        self._set_selecting(True)

    def action_unselect(self) -> None:
        self._workbench.post(terminal.SelectCells(self._shown, "clear"))
        self._set_selecting(False)

    def action_copy(self) -> None:
        self.run_worker(self._copy(keep_selection=False))

    def action_down(self) -> None:
        self._move(1)

    def action_up(self) -> None:
        self._move(-1)

    def action_page_down(self) -> None:
        self._move(max(1, self._frame.height - 1))

    def action_page_up(self) -> None:
        self._move(-max(1, self._frame.height - 1))

    def action_top(self) -> None:
        self._move(-ALL_ROWS)

    def action_bottom(self) -> None:
        self._move(ALL_ROWS)

    def on_mount(self) -> None:
        self.sync(())

    def on_resize(self) -> None:
        self._watch()

    def on_show(self) -> None:
        self._on_screen = True
        self.refresh()
        self._watch()

    def on_hide(self) -> None:
        self._on_screen = False
        self._watch()

    def on_blur(self) -> None:
        # Switching to another window blurs the pane too, and must not send keys to the prompt.
        if self.capturing and self.app.app_focus and self.screen.focused is not self:
            self._release()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.MouseEvent) and self._shown:
            self._point(event)
        await super().on_event(event)

    def _point(self, event: events.MouseEvent) -> None:
        x, y = event.screen_offset - self.content_region.offset
        if isinstance(event, events.MouseDown) and 0 <= y < self._top:
            for job, label in self._tabs():
                if 0 <= x < label.cell_len:
                    self._choose(job)
                x -= label.cell_len
            return
        forward = self.capturing and self._frame.takes_mouse and not event.shift
        self._mouse.handle(event, self._shown, x, y - self._top, forward)
        if isinstance(event, events.MouseDown | events.MouseUp):
            self.capture_mouse(isinstance(event, events.MouseDown))

    @property
    def _alive(self) -> bool:
        job = self._jobs.get(self._shown)
        return not job.ending if job else self._shown == SHELL

    @property
    def _top(self) -> int:
        return int(len(self._tabbed()) > 1 and self.size.height > 3)

    def _foreground(self) -> list[JobInfo]:
        return [job for job in self._jobs.values() if not (job.ending or job.background)]

    def _current(self) -> str:
        running = [job.id for job in self._foreground()]
        return self._shown if self._shown in running else next(reversed(running), "")

    def _tabbed(self) -> list[JobInfo]:
        """The live jobs, the latest command and whichever is shown."""
        latest = next((id for id in reversed(self._jobs) if id != SHELL), "")
        return [
            job for id, job in self._jobs.items() if not job.ending or id in (latest, self._shown)
        ]

    def _tabs(self) -> list[tuple[str, Text]]:
        return drawing.tabs(self._tabbed(), self._shown, self.size.width, palette(self))

    def _take_jobs(self, listed: JobList) -> None:
        before, self._jobs = self._jobs, {job.id: job for job in listed.jobs}
        shown = self._shown
        if shown == SHELL and not self._alive and SHELL in before and not before[SHELL].ending:
            self.action_leave()
            if not self._jobs[SHELL].failed:
                shown = next((id for id in reversed(self._jobs) if id != SHELL), "")
        elif self.capturing and not self._alive and shown in before and not before[shown].ending:
            self._repaint(range(self.size.height))  # without the cursor
            if shown in self._jobs and not self._jobs[shown].unanswered:
                self._leaving = self.set_timer(LINGER_SECONDS, self.action_leave)
        new = [job for job in listed.jobs if job.id not in before and job.id != SHELL]
        asking = [job for job in self._foreground() if job.waiting and job != before.get(job.id)]
        in_use = self.capturing or (self.has_focus and shown in self._jobs)
        if not in_use and (calling := asking or [job for job in new if not job.ending] or new):
            shown = calling[-1].id
        elif not in_use and shown not in self._jobs:
            shown = next(reversed(self._jobs), "")
        self._show(shown)

    def _take_frame(self, frame: TerminalFrame) -> None:
        if frame.job != self._shown:
            return
        before, self._frame = self._frame, frame
        rows = {y: runs for y, runs in (self._rows | frame.rows).items() if y < frame.height}
        changed = {y for y in (*rows, *self._rows) if rows.get(y) != self._rows.get(y)}
        self._rows = rows
        if self.capturing:
            changed.update(cursor[1] for cursor in (before.cursor, frame.cursor) if cursor)
        if before.below != frame.below or before.height != frame.height:
            changed.add(max(frame.height - 1, 0))
        top = self._top
        self._repaint(y + top for y in changed)
        if before.selecting != frame.selecting:
            self.refresh_bindings()
        self._workbench.post(terminal.FrameDrawn())

    def _show(self, job: str) -> None:
        """Another job's rows stay until the first frame replaces them, which spares a flash."""
        if job != self._shown:
            self._shown, self._frame = job, _NO_FRAME
        self._watch()
        tabs = (self._shown, self._tabbed()) if self._top else None
        if tabs != self._drawn_tabs:
            self._repaint(range(1 if tabs and self._drawn_tabs else self.size.height))
            self._drawn_tabs = tabs
        if self.has_focus:
            self.refresh_bindings()

    def _choose(self, job: str) -> None:
        """`_show`, at the user's wish and so outside any `sync`."""
        self._show(job)
        self.refresh()
        self.post_message(self.Changed())

    def _repaint(self, rows: Iterable[int]) -> None:
        if self._on_screen and (shown := sorted(y for y in rows if y < self.size.height)):
            cast(DisplayApp[Any], self.app).repaint_rows(self, shown)

    def _stay(self) -> None:
        if self._leaving:
            self._leaving.stop()
            self._leaving = None

    def _release(self) -> None:
        """A command that has begun meanwhile takes the place of one that has ended."""
        self._stay()
        self.capturing = False
        self._choose(self._shown if self._alive else self._current() or self._shown)

    def _watch(self) -> None:
        if not self.is_attached:
            return
        width, height = self.size or _likely_size(self.app.size)
        job = self._shown if self._on_screen or self.capturing else ""
        wanted = WatchTerminal(job, width, height - self._top, self.capturing, palette(self).dark)
        if wanted != self._watched:
            self._watched = wanted
            self._workbench.post(wanted)

    def _move(self, rows: int) -> None:
        if self._frame.selecting:
            self._workbench.post(terminal.SelectRows(self._shown, rows, self._extending))
        else:
            self._workbench.post(terminal.ScrollTerminal(self._shown, rows))

    def _set_selecting(self, selecting: bool) -> None:
        """At once, since the next key may come before the next frame."""
        self._frame = replace(self._frame, selecting=selecting)
        self.refresh_bindings()

    async def _copy(self, keep_selection: bool = True) -> None:
        from bob_tui.ui.clipboard import copy

        try:
            copy(self.app, await self._workbench.request(terminal.CopyTerminal(self._shown)))
        except UserError as error:
            self._workbench.tell(str(error), "error")
        if not keep_selection:
            self.action_unselect()


def _likely_size(window: Size) -> Size:
    """The first command starts before the pane has a size."""
    region = arrange(window, ORDER, TERMINAL, lambda name, width: 1).regions[TERMINAL]
    return Size(max(region.width - GUTTER, 1), max(region.height, 1))
