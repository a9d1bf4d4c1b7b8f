"""Trust, and reading the user's and the project's files again."""

from bob_tui.agent.session import Session
from bob_tui.agent.trust import review_trust
from bob_tui.engine.handlers import handles
from bob_tui.protocol.trust import ReloadLibrary, ReviewTrust


@handles(ReviewTrust)
async def review(session: Session, request: ReviewTrust) -> str:
    return await review_trust(session)


@handles(ReloadLibrary)
async def reload_library(session: Session, request: ReloadLibrary) -> None:
    session.reload()
