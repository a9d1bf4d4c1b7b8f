"""A session as Markdown."""

import json
from collections.abc import Iterator

from bob_tui.protocol import conversation as said
from bob_tui.protocol.tasks import TaskEnded, TaskStarted
from bob_tui.protocol.text import fenced, visible
from bob_tui.store.state import SessionState, TaskState


def export_markdown(state: SessionState) -> str:
    parts = [
        f"# {state.root.title or 'Session'}",
        f"Session `{state.id}` in `{state.workspace}`",
        *_conversation(state, state.root),
    ]
    for task in list(state.walk())[1:]:
        parts += [f"# {task.kind.capitalize()}: {task.title}", *_conversation(state, task)]
    return visible("\n\n".join(parts).replace("\r\n", "\n")) + "\n"


def _conversation(state: SessionState, task: TaskState) -> Iterator[str]:
    calls: dict[str, said.ToolCall] = {}
    for event in task.transcript:
        match event:
            case said.UserSaid():
                yield f"## {'Brief' if task.kind == 'subagent' else 'You'}\n\n{event.text}"
                yield from (f"*Attached: {item.label}*" for item in event.attachments)
                yield "## Agent"
            case said.ModelReplied():
                calls.update((call.id, call) for call in event.calls)
                if event.text:
                    yield event.text
            case said.ToolFinished() if event.call in calls:
                yield from _call(calls[event.call], event.result)
            case said.Told():
                yield f"*{event.label}*\n\n{fenced(event.text)}"
            case said.Notice():
                yield f"*{event.text}*"
            case said.TurnEnded() if event.outcome != "done":
                yield f"*{event.outcome.capitalize()}. {event.message}".rstrip() + "*"
            case TaskStarted():
                yield f"*Started the {event.kind} “{event.title}”, which follows below.*"
            case TaskEnded():
                yield f"*Ended: {event.outcome}*"


def _call(call: said.ToolCall, result: said.Result) -> Iterator[str]:
    yield f"**{call.name}** ({result.status.replace('_', ' ')})"
    if result.patch:
        yield fenced(result.patch, "diff")
    else:
        yield fenced(json.dumps(call.arguments, indent=2, ensure_ascii=False), "json")
    yield fenced(result.text)
