"""The prompts that wait for their turn, and which of them may be sent."""

from pty_claude._claude.cli import commands
from pty_claude._claude.cli.commands import Verdict
from pty_claude._claude.cli.prompt import BLANK, GOING_ON, LONGEST_RESTORED, NO_CONTENT, Prompt
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.inbox.command_answers import Answer, CommandAnswers
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import until
from pty_claude._engine.core.timeline.timeline import Timeline
from pty_claude._errors import ConflictError, PtyClaudeError
from pty_claude._values import Stop


class Prompts(Part):
    """The queue of prompts, by rank and then by age."""

    def __init__(self, context: Context, timeline: Timeline) -> None:
        super().__init__(context)
        self._timeline = timeline
        self.waiting: list[Prompt] = []

    @property
    def one_is_next(self) -> bool:
        """Whether one waits that no turn is ahead of."""
        turns = self.turns
        return turns.is_cut_off or (bool(turns.returned or self.waiting) and not (turns.current or turns.sent))

    @property
    def one_may_join(self) -> bool:
        """Whether the next could enter the turn that runs."""
        first = self.waiting[0] if self.waiting else None
        return bool(first and first.may_join and not (first.command or first.is_blank or self._why_it_cannot_go(first)))

    def add(self, prompt: Prompt) -> None:
        self._mark_keyword(prompt)
        self.waiting.append(prompt)
        self.waiting.sort(key=lambda each: each.rank)

    def withdraw(self, prompts: list[Prompt]) -> None:
        self.waiting = [each for each in self.waiting if each not in prompts]

    def send_again(self, *prompts: Prompt) -> None:
        """The prompt that was sent did not enter. These go next in its place."""
        self.turns.take_back_prompt()
        self.waiting[:0] = [each for each in prompts if each.text not in GOING_ON]  # the turn itself asks for that one

    def _mark_keyword(self, prompt: Prompt) -> None:
        prompt.hides_keyword = self.context.plan.hears_keyword and prompt.has_keyword

    async def _next(self) -> Prompt | None:
        if own := Prompt(self.turns.words_to_go_on) if self.turns.is_cut_off else self.turns.returned:
            return own.as_text()
        if not (chosen := await self.context.do(Lookups.next_prompt)):
            return None
        del self.waiting[: chosen[1]]
        return chosen[0]

    async def take(self, answers: CommandAnswers) -> Prompt | None:
        """The prompt to type now. None if the next was one that must not be sent, which this answers."""
        if not (prompt := await self._next()):
            return None
        if prompt.is_blank and not prompt.text:
            prompt = prompt.with_text(NO_CONTENT)
        self._mark_keyword(prompt)
        name = prompt.command or ""
        verdict = commands.verdict(name, self.context.facts.commands) if name else Verdict.RUN
        if why := self._why_it_cannot_go(prompt):
            self._answer(prompt, "", f"The message was not sent: {why}.")
        elif prompt.is_blank:
            self._answer(prompt, BLANK, None)
        elif verdict is Verdict.DECLINED:
            self._answer(prompt, commands.declined(name), None)
        elif verdict is Verdict.REFUSED:
            self._refuse_command(prompt, commands.why_refused(name))
        elif name in commands.NEW_SESSION and not self.context.capabilities.names_new_sessions:
            self._refuse_command(prompt, "this release of Claude Code does not say which session it then starts")
        elif verdict is Verdict.ANSWERED:
            return await self._answer_command(prompt, answers)
        else:
            return self._send(prompt.as_text() if verdict is Verdict.TEXT else prompt)
        return None

    def _send(self, prompt: Prompt) -> Prompt:
        self.turns.note_sent(prompt, self.context.now)
        return prompt

    async def _answer_command(self, prompt: Prompt, answers: CommandAnswers) -> Prompt | None:
        """It counts as waiting until its answer is known, so the session is not at rest and it can be withdrawn."""
        self.waiting.insert(0, prompt)
        answer: Answer | PtyClaudeError
        try:
            answer = await answers.to(prompt)
            await until(lambda: not self.turns.current)  # a finished task may have begun one
        except PtyClaudeError as error:
            if self.context.scheduler.failure:
                raise
            answer = error
        if prompt not in self.waiting:
            return None
        self.withdraw([prompt])
        if isinstance(answer, ConflictError):  # the user's own settings or hooks forbid it
            self._answer(prompt, str(answer), str(answer))
        elif isinstance(answer, PtyClaudeError):
            self._refuse_command(prompt, str(answer))
        elif answer.is_a_command:
            return self._send(prompt.with_text(answer.text))
        else:
            answer.apply()
            self._answer(prompt, answer.text, None)
        return None

    def _refuse_command(self, prompt: Prompt, why: str) -> None:
        name = prompt.command or ""
        self._answer(prompt, commands.declined(name), f"/{name} is not supported by pty-claude: {why.rstrip('.')}.")

    async def refuse_next(self, why: str) -> None:
        """Answer the prompt that is next with an error. The session goes on."""
        if self.one_is_next and not self.turns.is_cut_off and (prompt := await self._next()):
            self._answer(prompt, "", f"The message was not sent: {why}")

    def _answer(self, prompt: Prompt, text: str, refusal: str | None) -> None:
        self._timeline.tell(self.turns.answer_unsent(prompt, text, Stop("refused", refusal) if refusal else None))

    def can_enter(self, prompt: Prompt) -> bool:
        return self.context.plan.has_editor or (prompt.typable and self.context.started.takes_typing)

    def _why_it_cannot_go(self, prompt: Prompt) -> str | None:
        if prompt.refusal:
            return prompt.refusal
        can_restore = self.module.runs and prompt.length <= LONGEST_RESTORED
        altered = "a document" if prompt.documents else prompt.is_disarmed and "client_composed with @ or /"
        if altered and not can_restore:
            return f"{altered} needs our hooks module, and at most {LONGEST_RESTORED} characters"
        if prompt.hides_keyword and not can_restore:
            return 'the word ultracode would start a workflow. Add "workflowKeywordTriggerEnabled": false to --settings'
        if prompt.documents and prompt.command:
            return "a slash command cannot take a document"
        if not (prompt.asks_model or (self.module.runs and not prompt.command)):
            return "shouldQuery: false needs our hooks module, and a message that is no slash command"
        if not self.can_enter(prompt):
            return "it needs the external editor, and VISUAL in the `env` of your settings overrides ours"
        return None

    def restored(self, text: str) -> str | None:
        """The prompt that was sent, if the input box has made that text of it. A plugin's change is left alone."""
        sent = self.turns.sent
        whole = sent.preface + sent.text if sent else ""
        if not (sent and whole.strip() and sent.length <= LONGEST_RESTORED) or text == whole:
            return None
        if sent.says_the_same(text):
            return whole
        sent.rewritten.append(text)
        return None
