"""`/trust`. The engine asks, so that the question survives a dropped link."""

from bob_tui.protocol.trust import ReviewTrust
from bob_tui.ui.workbench import Workbench


async def trust(workbench: Workbench, argument: str) -> None:
    workbench.tell(await workbench.request(ReviewTrust()))
