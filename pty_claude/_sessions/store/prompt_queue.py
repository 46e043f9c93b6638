"""A session's prompts on disk, from before we acknowledge one until its turn has ended well.

`queue.json` lists them in order, and `prompts/` has each one's text and images. Each prompt is in one state:

    waiting   it is sent when its turn has come
    running   its keys may have been pressed, so it is never sent again unasked
    failed    its turn failed or was cut short, or it was running when its host ended
    paused    it was never sent, and is not until somebody retries

Only a host changes the queue, or while there is none, whoever holds `Entry.editing`.
"""

from __future__ import annotations

import contextlib
import json
import os
import time

from pty_claude._errors import ConflictError, PtyClaudeError, UsageError
from pty_claude._sessions.store.registry import read_versioned, write_atomically
from pty_claude._system.clock import timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.store.registry import Entry

FORMAT = 1
MOST_PROMPTS = 1000
WAITING, RUNNING, FAILED, PAUSED = "waiting", "running", "failed", "paused"
HOST_GONE = "The session's host ended before its prompts were done."
_QUOTED = 2000
_CARRY_ON = (
    "Your work on the request below was cut short. Check what is already done, and carry on from there to its end."
    "\n\nThe request was: {}"
)


class PromptQueue:
    def __init__(self, entry: Entry) -> None:
        self._entry, self._path = entry, entry.path("queue.json")
        stored = read_versioned(self._path, FORMAT)
        self.prompts: list[Json] = stored.get("prompts", [])
        self.cause: str = stored.get("cause", "")  # of the pause
        self._stored_ids = {each["id"] for each in self.prompts}

    @classmethod
    def read(cls, entry: Entry, has_host: bool) -> PromptQueue:
        """For a reader, to whom the prompts of a host that was killed must not look as if they were still to run."""
        queue = cls(entry)
        if not has_host:
            queue.abandon(HOST_GONE)
        return queue

    def in_state(self, *states: str) -> list[Json]:
        return [each for each in self.prompts if each["state"] in states]

    @property
    def is_paused(self) -> bool:
        return bool(self.in_state(FAILED, PAUSED))

    @property
    def summary(self) -> Json:
        return {"queued": len(self.in_state(WAITING, PAUSED)), "queuePaused": self.is_paused}

    def listing(self, ids: Container[str] | None = None) -> list[Json]:
        """The prompts with these ids, or all, as users see them."""
        listed = []
        for each in (each for each in self.prompts if ids is None or each["id"] in ids):
            if content := read_versioned(self._content_path(each["id"]), FORMAT):  # or else it has just been answered
                shown = {key: each[key] for key in ("id", "state", "givenAt")}
                listed.append({**shown, "text": content["text"], "images": len(content["images"])})
        return listed

    def to_send(self, prompt: Json) -> tuple[str, list[str]]:
        """Its text, and its images in base64. Work that has begun is carried on, since to repeat it could do harm."""
        if not (content := read_versioned(path := self._content_path(prompt["id"]), FORMAT)):
            raise PtyClaudeError(f"{path} is gone; drop the prompt {prompt['id']} from the queue")
        if prompt["hasWorked"]:
            return _CARRY_ON.format(content["text"][:_QUOTED]), []
        return content["text"], content["images"]

    def accept(self, text: str, images: list[str], denies: bool, stays_behind: bool) -> Json:
        """Store a client's prompt, or raise and change nothing. One that `stays_behind` does not pass a pause."""
        if len(self.prompts) >= MOST_PROMPTS:
            raise ConflictError(f"the queue is full: it holds at most {MOST_PROMPTS} prompts")
        before = list(self.prompts)
        try:
            prompt = self.add(text, images, PAUSED if stays_behind and self.is_paused else WAITING, denies)
            if not stays_behind:
                self.make_way_for(prompt)
            self.save()
        except OSError as error:
            self.prompts = before
            raise PtyClaudeError(f"the prompt was not taken, since it could not be stored: {error}") from None
        return prompt

    # Changes, which `save` makes lasting

    def add(self, text: str, images: list[str], state: str, denies: bool = False, has_worked: bool = False) -> Json:
        prompt_id = os.urandom(4).hex()
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._entry.path("prompts"), 0o700)
        content = json.dumps({"version": FORMAT, "text": text, "images": images}).encode()
        write_atomically(self._content_path(prompt_id), content)
        prompt = {"id": prompt_id, "state": state, "givenAt": timestamp(time.time()), "checksum": _checksum(content)}
        self.prompts.append({**prompt, "denies": denies, "hasWorked": has_worked})
        return self.prompts[-1]

    def make_way_for(self, new: Json | None) -> None:
        """A prompt that passes a pause takes the place of failed ones that hold up nothing, and of its own copy."""
        kept = [each for each in self.prompts if each is not new]
        if new and kept and (kept[-1]["state"], kept[-1]["checksum"]) == (PAUSED, new["checksum"]):
            kept.pop()
        while kept and kept[-1]["state"] == FAILED:
            kept.pop()
        self.prompts = [*kept, new] if new else kept

    def pause(self, cause: str) -> None:
        self.cause = cause
        for prompt in self.in_state(WAITING):
            prompt["state"] = PAUSED

    def abandon(self, cause: str) -> None:
        """Their host will not go on with them."""
        if self.in_state(WAITING, RUNNING):
            self.pause(cause)
        for prompt in self.in_state(RUNNING):
            prompt["state"] = FAILED

    def drop(self, ids: Sequence[str] | None) -> list[Json]:
        """Remove those, or with None all but the one that runs. Gives them as `listing` does."""
        states = {each["id"]: each["state"] for each in self.prompts}
        for wanted in ids or ():
            if wanted not in states:
                raise UsageError(f"the queue has no prompt {wanted}")
            if states[wanted] == RUNNING:
                raise ConflictError(f"the prompt {wanted} has been sent; interrupt its turn to stop it")
        chosen = {key for key, state in states.items() if state != RUNNING} if ids is None else set(ids)
        dropped = self.listing(chosen)
        self.prompts = [each for each in self.prompts if each["id"] not in chosen]
        return dropped

    def save(self) -> None:
        if self.prompts:
            stored = {"version": FORMAT, "cause": self.cause, "prompts": self.prompts}
            write_atomically(self._path, json.dumps(stored, indent=1).encode())
        else:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path)
        ids = {each["id"] for each in self.prompts}
        for prompt_id in self._stored_ids - ids:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._content_path(prompt_id))
        self._stored_ids = ids

    def _content_path(self, prompt_id: str) -> str:
        return self._entry.path(f"prompts/{prompt_id}.json")


def _checksum(data: bytes) -> str:
    import zlib

    return f"{len(data)}-{zlib.crc32(data):08x}"
