"""The review screen as a program of its own."""

import gc
from collections.abc import Callable

from textual import events

from bob_tui.diff.model import FileDiff
from bob_tui.protocol.base import UserError
from bob_tui.ui.base_app import BaseApp
from bob_tui.ui.review.marks import Review
from bob_tui.ui.review.purpose import Purpose
from bob_tui.ui.review.screen import ReviewScreen

Loader = Callable[[], list[FileDiff]]


class ReviewApp(BaseApp[bool | UserError]):
    """Ends with whether Enter finished the review. `warning` is shown at the start.

    With `load`, the review holds only the first files, and all are loaded once those are shown.
    """

    def __init__(
        self, review: Review, purpose: Purpose, warning: str = "", load: Loader | None = None
    ) -> None:
        super().__init__()
        self._review, self._purpose, self._warning, self._load = review, purpose, warning, load

    async def on_mount(self) -> None:
        await self.push_screen(_LoadingScreen(self._review, self._purpose, self._load), self.exit)
        if self._warning:
            self.tell(self._warning, "warning")

    def post_display_hook(self) -> None:
        """Frames made during start-up's batch never reach the terminal."""
        screen = self.screen
        if self._review.partial and isinstance(screen, _LoadingScreen) and not self._batch_count:
            screen.call_later(screen.complete)


class _LoadingScreen(ReviewScreen):
    def __init__(self, review: Review, purpose: Purpose, load: Loader | None) -> None:
        review.partial = load is not None
        super().__init__(review, purpose)
        self._load = load

    def take_input(self, event: events.Key | events.Paste) -> bool:
        """No key acts on a part of the review."""
        self.complete()
        return self.review.partial

    def complete(self) -> None:
        load, self._load = self._load, None
        if load:
            gc.disable()  # A collection would walk all that is loaded, now and between keys.
            try:
                self.show_files(Review.of(load()).files)
            except UserError as error:
                self.app.exit(error)
            finally:
                gc.freeze()
                gc.enable()
