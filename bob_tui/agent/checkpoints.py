"""Records what each edit and each command did to files, so that it can be taken back."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from bob_tui.llm.loading import loaded
from bob_tui.protocol.base import UserError
from bob_tui.protocol.conversation import Activity
from bob_tui.protocol.proposals import Edits, Proposal
from bob_tui.protocol.rewind import FilesChanged, Transition, Version
from bob_tui.store.blobs import Blobs
from bob_tui.workspace.files import MEGABYTE, Content, read_content
from bob_tui.workspace.snapshot import Snapshot, keep
from bob_tui.workspace.writing import StaleFileError

if TYPE_CHECKING:
    from bob_tui.agent.session import Session

# Over this many files, a command's result does not wait for the scan that follows it.
QUICK_SCAN_FILES = 5000
_UNNOTICED_SECONDS = 0.5
_HEAD_START_SECONDS = 1.0


class Checkpoints:
    def __init__(self, session: Session) -> None:
        self._session = session
        settings = session.settings
        self.blobs = Blobs(
            session.id, settings.checkpoint_megabytes * MEGABYTE, settings.checkpoint_days
        )
        self._snapshot = Snapshot(session.workspace.root, self.blobs)
        self._scanning = asyncio.Lock()
        self._first: asyncio.Task[None] | None = None
        self._scans: set[asyncio.Task[None]] = set()
        self._commands: dict[str, str] = {}
        self._being_written: Counter[str] = Counter()
        self._job_was_left = False
        self._last_call: tuple[str, str] | None = None

    def start(self) -> None:
        """Takes the first snapshot in the background, once it cannot slow the first request."""
        self._session.spawn(self._take_first_when_calm())

    def first_snapshot(self) -> asyncio.Task[None]:
        self._first = self._first or asyncio.create_task(asyncio.to_thread(self._take_first))
        return self._first

    def guard(self, task: str, call: str, proposal: Proposal) -> AbstractAsyncContextManager[None]:
        self._last_call = task, call
        if isinstance(proposal, Edits):
            return self._around_edits(task, call, [change.path for change in proposal.changes])
        return self._around_command(task, call)

    def guard_stop_hooks(self) -> AbstractAsyncContextManager[None]:
        """What they change, as a formatter does, goes with the turn's last call that may write."""
        last, self._last_call = self._last_call, None
        return self._around_command(*last) if last else nullcontext()

    @asynccontextmanager
    async def writing(self, paths: Sequence[str]) -> AsyncIterator[None]:
        """Keeps a write of our own from being put down to a command that runs meanwhile."""
        await self._catch_up(bool(self._commands))
        self._being_written.update(paths)
        try:
            yield
        finally:
            try:
                await self._catch_up(bool(self._commands))
            finally:
                self._being_written -= Counter(paths)

    async def catch_up(self) -> None:
        """Records all that commands and jobs have changed so far."""
        await self._catch_up(bool(self._commands) or self._job_was_left)

    async def close(self) -> None:
        if not self._scans:
            self._snapshot.stop.set()
        await self._settled()
        if self._first:
            await self._first
        self._snapshot.close()

    @asynccontextmanager
    async def _around_edits(self, task: str, call: str, paths: list[str]) -> AsyncIterator[None]:
        async with self.writing(paths):
            before = await asyncio.to_thread(self._versions, paths)
            try:
                yield
            except StaleFileError:
                before = {}  # Whatever differs now is someone else's work.
                raise
            finally:
                self._in_background(self._record_edits(task, call, before))
                await self._settled()

    @asynccontextmanager
    async def _around_command(self, task: str, call: str) -> AsyncIterator[None]:
        await self._wait_for_first(task)
        # A scan that is under way is as good as a new one.
        await self._catch_up(not self._scanning.locked())
        async with self._scanning:
            self._commands[call] = task
        try:
            yield
        finally:
            self._in_background(self._scan(ended=call))
            if self._snapshot.size <= QUICK_SCAN_FILES:
                await self._settled()

    async def _wait_for_first(self, task: str) -> None:
        first = self.first_snapshot()
        if not first.done() and not (await asyncio.wait([first], timeout=_UNNOTICED_SECONDS))[0]:
            self._session.emit(Activity(task, "Taking the first checkpoint"))
            await asyncio.wait([first])
            self._session.emit(Activity(task))

    async def _take_first_when_calm(self) -> None:
        if not self._session.settings.model.startswith("demo/"):
            with suppress(Exception):  # The first request reports it.
                await loaded()
        await asyncio.sleep(_HEAD_START_SECONDS)
        self.first_snapshot()

    def _take_first(self) -> None:
        self._snapshot.take()
        if not self._snapshot.stop.is_set():
            self.blobs.prune()

    async def _catch_up(self, scan: bool) -> None:
        if scan:
            self._in_background(self._scan())
        await self._settled()

    async def _scan(self, ended: str = "") -> None:
        async with self._scanning:
            call = ended or next(iter(self._commands), "")
            task = self._commands.pop(ended) if ended else self._commands.get(call, "")
            ours = set(self._being_written)
            wanted = bool(call) or self._job_was_left
            self._job_was_left = wanted and self._session.jobs.busy
            swept, gap = await asyncio.to_thread(self._snapshot.sweep, wanted)
            ours.update(self._being_written)
            files = tuple(each for each in swept if each.path not in ours)
            if files or ended:
                self._session.emit(
                    FilesChanged("command" if call else "job", task, call, files, gap)
                )

    async def _record_edits(self, task: str, call: str, old: dict[str, Version | None]) -> None:
        new = await asyncio.to_thread(self._versions, list(old))
        files = tuple(
            Transition(path, before, new[path])
            for path, before in old.items()
            if before != new[path] or (before and before.unkept)
        )
        if files:
            self._session.emit(FilesChanged("edit", task, call, files))

    def _versions(self, paths: list[str]) -> dict[str, Version | None]:
        return {path: keep(self.blobs, self._read(path)) for path in paths}

    def _read(self, path: str) -> Content | Version | None:
        try:
            return read_content(self._session.workspace.root / path, path)
        except UserError:
            return Version(unkept="it could not be read")

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """A turn that is stopped must not cut a checkpoint short."""
        task = asyncio.create_task(work)
        self._scans.add(task)
        task.add_done_callback(self._scans.discard)

    async def _settled(self) -> None:
        if self._scans:
            done, _ = await asyncio.wait(self._scans)
            for task in done:
                task.result()
