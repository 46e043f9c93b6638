"""The prompts that wait for their turn, and their way into the input box."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli import commands
from pty_claude._claude.cli.commands import Verdict
from pty_claude._claude.cli.prompt import GO_ON, LONGEST_RESTORED, Prompt
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.observations import Observation, PromptSent, PromptWithheld
from pty_claude._engine.turns import Turns
from pty_claude._values import Facts, Stop


class Prompts:
    def __init__(
        self,
        turns: Turns,
        observe: Callable[[Observation], None],
        frontend: Frontend,
        capabilities: Callable[[], Capabilities],
        can_enter: Callable[[Prompt], bool],
        hears_keyword: Callable[[], bool],
    ) -> None:
        self._can_enter, self._hears_keyword = can_enter, hears_keyword
        self._turns, self._observe, self._frontend, self._capabilities = turns, observe, frontend, capabilities
        self._waiting: list[Prompt] = []
        self.typing = asyncio.Lock()  # held by whoever presses keys in the input box

    @property
    def waiting(self) -> tuple[Prompt, ...]:
        return tuple(self._waiting)

    @property
    def one_is_due(self) -> bool:
        """Never while Claude Code works: a dialog could come up under the keys, and Enter would answer it."""
        return self.one_is_next and not self._turns.activity.is_occupied

    @property
    def one_is_next(self) -> bool:
        """No turn is ahead of it."""
        turns = self._turns
        return turns.is_cut_off or (bool(turns.returned or self._waiting) and not (turns.current or turns.sent))

    @property
    def one_may_join(self) -> bool:
        """The turn that runs."""
        first = self._waiting[0] if self._waiting else None
        return bool(first and first.may_join and not (first.command or first.refusal or self._cannot_carry(first)))

    def _mark_keyword(self, prompt: Prompt) -> None:
        prompt.hides_keyword = self._hears_keyword() and prompt.has_keyword

    def add(self, prompt: Prompt) -> None:
        self._mark_keyword(prompt)
        self._waiting.append(prompt)
        self._waiting.sort(key=lambda each: each.rank)

    def put_first(self, prompts: list[Prompt]) -> None:
        self._waiting[:0] = prompts

    def take(self, facts: Facts) -> Prompt | None:
        """The prompt to type now. None if the next was one that must not be sent, which this answers."""
        returned = Prompt(GO_ON) if self._turns.is_cut_off else self._turns.returned
        prompt = returned.as_text() if returned else self._frontend.next_prompt(self._waiting)
        self._mark_keyword(prompt)
        if why := prompt.refusal or self._cannot_carry(prompt):
            self._observe(PromptWithheld(prompt, "", Stop("refused", f"The message was not sent: {why}.")))
            return None
        if name := prompt.command:
            verdict = commands.verdict(name, facts.commands)
            why = "in interactive Claude Code it opens a dialog or saves to your settings"
            if name in commands.NEW_SESSION and not self._capabilities().names_new_sessions:
                verdict, why = Verdict.REFUSED, "this release of Claude Code does not say which session it then starts"
            if verdict in (Verdict.DECLINED, Verdict.REFUSED):
                refusal = Stop("refused", f"/{name} is not supported by pty-claude: {why}.")
                stop = refusal if verdict is Verdict.REFUSED else None
                self._observe(PromptWithheld(prompt, commands.declined(name), stop))
                return None
            prompt = prompt.as_text() if verdict is Verdict.TEXT else prompt
        self._observe(PromptSent(prompt))
        return prompt

    def refuse_next(self, why: str) -> None:
        """Answer the prompt that is next with an error. The session goes on."""
        if self.one_is_next and not self._turns.is_cut_off:
            prompt = self._turns.returned or self._frontend.next_prompt(self._waiting)
            self._observe(PromptWithheld(prompt, "", Stop("refused", f"The message was not sent: {why}")))

    def _cannot_carry(self, prompt: Prompt) -> str | None:
        restored = "a document" if prompt.documents else prompt.is_disarmed and "client_composed with @ or /"
        if restored and not (self._capabilities().module_runs and prompt.length <= LONGEST_RESTORED):
            return f"{restored} needs our hooks module, and at most {LONGEST_RESTORED} characters"
        if prompt.hides_keyword and not (self._capabilities().module_runs and prompt.length <= LONGEST_RESTORED):
            return 'the word ultracode would start a workflow. Add "workflowKeywordTriggerEnabled": false to --settings'
        if prompt.documents and prompt.command:
            return "a slash command cannot take a document"
        if not (prompt.asks_model or (self._capabilities().module_runs and not prompt.command)):
            return "shouldQuery: false needs our hooks module, and a message that is no slash command"
        if not self._can_enter(prompt):
            return "it needs the external editor, and VISUAL in the `env` of your settings overrides ours"
        return None

    def withdraw(self, fits: Callable[[Prompt], bool]) -> list[Prompt]:
        taken = list(filter(fits, self._waiting))
        self._waiting = [prompt for prompt in self._waiting if prompt not in taken]
        return taken
