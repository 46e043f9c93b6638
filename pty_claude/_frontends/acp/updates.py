"""A session's events and deltas, as the protocol's updates."""

from acp import schema

from pty_claude._codec import Json
from pty_claude._frontends.acp import tools

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
)


def of_commands(commands: list[Json]) -> schema.AvailableCommandsUpdate:
    def listed(command: Json) -> schema.AvailableCommand:
        hint = command["argumentHint"]
        arguments = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint)) if hint else None
        return schema.AvailableCommand(name=command["name"], description=command["description"], input=arguments)

    return schema.AvailableCommandsUpdate(available_commands=list(map(listed, commands)))


class _Deduplicator:
    """Passes on text once, although it may come both as deltas and as a record, in either order."""

    def __init__(self) -> None:
        self._ahead = ""  # what one of the two has brought and the other has not
        self._recorded = False  # which of them that is

    def take_new_part(self, text: str, recorded: bool) -> str:
        if recorded == self._recorded:
            self._ahead += text
            return text
        if recorded and text in self._ahead:  # what goes before it was an attempt that Claude Code gave up
            self._ahead = self._ahead.partition(text)[2] if text else self._ahead
            return ""
        if self._ahead.startswith(text):
            self._ahead = self._ahead.removeprefix(text)
            return ""
        self._ahead, self._recorded = text.removeprefix(self._ahead), recorded
        return self._ahead


class Updates:
    """Converts one session's events and deltas, and remembers what the editor already has."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._with_content: set[str] = set()  # calls whose diff or plan a result must not replace
        self._new_turn()

    def _new_turn(self) -> None:
        self._deduplicators = {"text": _Deduplicator(), "thinking": _Deduplicator()}
        self._spoke = False

    def _chunk(self, kind: str, text: str, recorded: bool) -> Update | None:
        if not (text := self._deduplicators[kind].take_new_part(text, recorded)):
            return None
        block = schema.TextContentBlock(text=text)
        self._spoke |= kind == "text"
        return schema.AgentMessageChunk(content=block) if kind == "text" else schema.AgentThoughtChunk(content=block)

    def of_delta(self, delta: Json) -> Update | None:
        return self._chunk(delta["type"], delta["text"], recorded=False)

    def of_event(self, event: Json) -> Update | None:
        match event["type"]:
            case "user_message":
                return schema.UserMessageChunk(content=schema.TextContentBlock(text=event["text"]))
            case "assistant_text" | "assistant_thinking" if "parentToolCallId" not in event:
                return self._chunk(event["type"].removeprefix("assistant_"), event["text"], recorded=True)
            case "tool_call":
                fields = tools.described(event, self._cwd)
                if "content" in fields:
                    self._with_content.add(event["id"])
                return schema.ToolCallStart(tool_call_id=event["id"], status="pending", **fields)
            case "tool_result":
                keeps = event["id"] in self._with_content and not event["isError"]
                return schema.ToolCallProgress(
                    tool_call_id=event["id"],
                    status="failed" if event["isError"] else "completed",
                    content=None if keeps else [tools.text_content(event["text"])],
                )
            case "turn_end":
                untold = event["stopReason"] == "end_turn" and not self._spoke  # such as a slash command's output
                update = self._chunk("text", event["text"], recorded=True) if untold else None
                self._new_turn()
                return update
        return None
