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
from pty_claude._sessions.store.registry import read_versioned, remove_if_present, write_atomically
from pty_claude._system.clock import timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence

    from pty_claude._sessions.store.protocol import StoredPrompt
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import PromptState, QueuedPrompt, Summary

FORMAT = 1
MOST_PROMPTS = 1000
HOST_GONE = "The session's host ended before its prompts were done."
_LONGEST_QUOTE = 2000
_CARRY_ON = (
    "Your work on the request below was cut short. Check what is already done, and carry on from there to its end."
    "\n\nThe request was: {}"
)


class PromptQueue:
    """The queue as it was read from disk. Changes to it last only once `save` is called."""

    def __init__(self, entry: Entry, has_host: bool = True) -> None:
        """With no host, users should see no prompt as waiting or running."""
        self._entry, self._path = entry, entry.path("queue.json")
        stored = read_versioned(self._path, FORMAT)
        self.prompts: list[StoredPrompt] = stored.get("prompts", [])
        self.cause: str = stored.get("cause", "")  # of the pause
        self._stored_ids = {each["id"] for each in self.prompts}
        if not has_host:
            self.abandon(HOST_GONE)

    def in_state(self, *states: PromptState) -> list[StoredPrompt]:
        return [each for each in self.prompts if each["state"] in states]

    @property
    def is_paused(self) -> bool:
        return bool(self.in_state("failed", "paused"))

    def summary(self, cwd: str) -> Summary:
        queued = len(self.in_state("waiting", "paused"))
        return {"sessionId": self._entry.id, "cwd": cwd, "queued": queued, "queuePaused": self.is_paused}

    def listing(self, ids: Container[str] | None = None) -> list[QueuedPrompt]:
        """The prompts with these ids, or all, as users see them."""
        listed: list[QueuedPrompt] = []
        for each in (each for each in self.prompts if ids is None or each["id"] in ids):
            if content := read_versioned(self._content_path(each["id"]), FORMAT):  # or else it has just been answered
                text, images = content["text"], len(content["images"])
                prompt_id, state, given_at = each["id"], each["state"], each["givenAt"]
                listed.append({"id": prompt_id, "state": state, "givenAt": given_at, "text": text, "images": images})
        return listed

    def content_to_send(self, prompt: StoredPrompt) -> tuple[str, list[str]]:
        """The text and the images in base64. If its turn has called a tool, the text asks the model to carry on."""
        if not (content := read_versioned(path := self._content_path(prompt["id"]), FORMAT)):
            raise PtyClaudeError(f"{path} is gone; drop the prompt {prompt['id']} from the queue")
        if prompt["hasWorked"]:
            return _CARRY_ON.format(content["text"][:_LONGEST_QUOTE]), []
        return content["text"], content["images"]

    def accept(self, text: str, images: list[str], denies: bool, stays_behind: bool) -> StoredPrompt:
        """Store a client's prompt, or raise and change nothing. One that `stays_behind` does not pass a pause."""
        if len(self.prompts) >= MOST_PROMPTS:
            raise ConflictError(f"the queue is full: it holds at most {MOST_PROMPTS} prompts")
        before = list(self.prompts)
        try:
            prompt = self.add(text, images, "paused" if stays_behind and self.is_paused else "waiting", denies)
            if not stays_behind:
                self.make_way_for(prompt)
            self.save()
        except OSError as error:
            self.prompts = before
            raise PtyClaudeError(f"the prompt was not taken, since it could not be stored: {error}") from None
        return prompt

    def add(self, text: str, images: list[str], state: PromptState, denies: bool = False) -> StoredPrompt:
        import zlib

        prompt_id = os.urandom(4).hex()
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._entry.path("prompts"), 0o700)
        content = json.dumps({"version": FORMAT, "text": text, "images": images}).encode()
        write_atomically(self._content_path(prompt_id), content)
        prompt: StoredPrompt = {
            "id": prompt_id,
            "state": state,
            "givenAt": timestamp(time.time()),
            "checksum": f"{len(content)}-{zlib.crc32(content):08x}",
            "denies": denies,
            "hasWorked": False,
        }
        self.prompts.append(prompt)
        return prompt

    def make_way_for(self, new: StoredPrompt | None) -> None:
        """For a prompt that passes a pause, drop a paused copy of it and failed prompts at the end of the queue."""
        kept = [each for each in self.prompts if each is not new]
        if new and kept and (kept[-1]["state"], kept[-1]["checksum"]) == ("paused", new["checksum"]):
            kept.pop()
        while kept and kept[-1]["state"] == "failed":
            kept.pop()
        self.prompts = [*kept, new] if new else kept

    def pause(self, cause: str) -> None:
        self.cause = cause
        for prompt in self.in_state("waiting"):
            prompt["state"] = "paused"

    def abandon(self, cause: str) -> None:
        """Pause the waiting prompts and fail the running one, since their host has ended."""
        if self.in_state("waiting", "running"):
            self.pause(cause)
        for prompt in self.in_state("running"):
            prompt["state"] = "failed"

    def drop(self, ids: Sequence[str] | None) -> list[QueuedPrompt]:
        """Remove and return the prompts with these ids, or with None all but the one that runs."""
        states = {each["id"]: each["state"] for each in self.prompts}
        for wanted in ids or ():
            if wanted not in states:
                raise UsageError(f"the queue has no prompt {wanted}")
            if states[wanted] == "running":
                raise ConflictError(f"the prompt {wanted} has been sent; interrupt its turn to stop it")
        chosen = {key for key, state in states.items() if state != "running"} if ids is None else set(ids)
        dropped = self.listing(chosen)
        self.prompts = [each for each in self.prompts if each["id"] not in chosen]
        return dropped

    def save(self) -> None:
        if self.prompts:
            stored = {"version": FORMAT, "cause": self.cause, "prompts": self.prompts}
            write_atomically(self._path, json.dumps(stored, indent=1).encode())
        else:
            remove_if_present(self._path)
        ids = {each["id"] for each in self.prompts}
        for prompt_id in self._stored_ids - ids:
            remove_if_present(self._content_path(prompt_id))
        self._stored_ids = ids

    def _content_path(self, prompt_id: str) -> str:
        return self._entry.path(f"prompts/{prompt_id}.json")
