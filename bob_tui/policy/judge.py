"""The one place that says allow, ask or deny."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bob_tui.policy.paths import PathPolicy, Refusal
from bob_tui.policy.rules import matching
from bob_tui.policy.verdict import ALLOW, Verdict, ask, deny, strictest
from bob_tui.protocol.proposals import (
    Command,
    Edits,
    JobInput,
    ModeChange,
    OutsideCall,
    Proposal,
    Reads,
    Rule,
)
from bob_tui.workspace.paths import Location, Workspace


@dataclass(frozen=True)
class Policy:
    """`allowed` holds the groups that run unasked."""

    workspace: Workspace
    allowed: Collection[str]
    rules: Sequence[Rule]

    def judge(self, proposal: Proposal, refusal: Refusal = lambda group, path: "") -> Verdict:
        paths, locate = PathPolicy(self.allowed, self.rules, refusal), self._locate
        match proposal:
            case Reads():
                return strictest(paths.judge("read", locate(path)) for path in proposal.paths)
            case Edits():
                changed = (paths.judge("edit", locate(change.path)) for change in proposal.changes)
                return strictest([*map(ask, proposal.cautions), *changed])
            case Command() | JobInput():
                from bob_tui.policy.commands import CommandPolicy

                if refused := refusal("execute", ""):
                    return deny(refused)
                return CommandPolicy(self.workspace, paths).judge(proposal)
            case OutsideCall():
                return deny(refused) if (refused := refusal("mcp", "")) else self._call(proposal)
            case ModeChange() if proposal.gains and "mode" not in self.allowed:
                return ask(f"Mode {proposal.target} can do more: {', '.join(proposal.gains)}.")
        return ALLOW

    def _locate(self, path: str) -> Location:
        return self.workspace.locate(self.workspace.root / path)

    def _call(self, call: OutsideCall) -> Verdict:
        name = f"{call.server}/{call.tool}"
        rules = matching(self.rules, "mcp", name)
        if any(rule.effect == "deny" for rule in rules):
            return deny(f"A rule denies {name}.")
        if rules or call.preapproved or "mcp" in self.allowed:
            return ALLOW
        return ask("Calls to MCP servers need approval.", offer=Rule("mcp", name))
