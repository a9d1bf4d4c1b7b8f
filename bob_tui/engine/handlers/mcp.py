"""What `/mcp` does to a server."""

from bob_tui.agent.session import Session
from bob_tui.engine.handlers import handles
from bob_tui.protocol.mcp import (
    DescribeServer,
    LogInToServer,
    RestartServer,
    ServerDetails,
    SwitchServer,
)


@handles(DescribeServer)
async def describe_server(session: Session, request: DescribeServer) -> ServerDetails:
    return session.mcp.describe(request.name)


@handles(SwitchServer)
async def switch_server(session: Session, request: SwitchServer) -> None:
    session.mcp.switch(request.name, request.enabled)


@handles(RestartServer)
async def restart_server(session: Session, request: RestartServer) -> None:
    session.mcp.restart(request.name)


@handles(LogInToServer)
async def log_in_to_server(session: Session, request: LogInToServer) -> bool:
    return await session.mcp.log_in(request.name)
