"""The review screen as a program of its own."""

from bob_tui.ui.base_app import BaseApp
from bob_tui.ui.review.marks import Review
from bob_tui.ui.review.purpose import Purpose
from bob_tui.ui.review.screen import ReviewScreen


class ReviewApp(BaseApp[bool]):
    """Ends with whether Enter finished the review. `warning` is shown at the start."""

    def __init__(self, review: Review, purpose: Purpose, warning: str = "") -> None:
        super().__init__()
        self._review, self._purpose, self._warning = review, purpose, warning

    async def on_mount(self) -> None:
        await self.push_screen(ReviewScreen(self._review, self._purpose), self.exit)
        if self._warning:
            self.tell(self._warning, "warning")
