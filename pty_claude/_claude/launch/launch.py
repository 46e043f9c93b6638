"""Start Claude Code. This imports little, so that the rest of our imports overlap with its start."""

import _socket
import os
from collections.abc import Callable, Iterable

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.files import entries, read_pipe
from pty_claude._claude.launch import environment, modes, stand_in, startup
from pty_claude._claude.launch.aftercare import Aftercare
from pty_claude._claude.launch.inquiry import Inquiry
from pty_claude._claude.launch.plan import Plan, make_plan
from pty_claude._claude.records import history
from pty_claude._claude.records.lost_writes import LostWrites
from pty_claude._claude.records.writer_lock import WriterLock
from pty_claude._claude.setup.config import Config, GivenSettings, truthy
from pty_claude._errors import ClaudeError, UsageError, WordedError
from pty_claude._system.clock import Moment
from pty_claude._system.files import disks
from pty_claude._system.files.locks import claim_number
from pty_claude._system.files.run_folder import RunFolder
from pty_claude._system.terminal.child import Child

_PIDS_TO_TRY = 200
_TO_RESUME = ("--continue", "--resume", "--fork-session", "--session-id", "--resume-session-at", "--resume-drops-turn")


class Launch:
    """A running Claude Code in the current folder, and what was made for it."""

    plan: Plan

    def __init__(self, call: Call, binary: str, capabilities: Capabilities, first: Prompt | None = None) -> None:
        self.call, self.binary, self.capabilities, self.first = call, binary, capabilities, first
        self._met: frozenset[str] = frozenset()
        self._skipped: frozenset[str] = frozenset()
        self.config = self._read_config(call, GivenSettings(call.arguments.last("--settings")))
        forgets = truthy(self.config.env.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY"))
        self.persists = not (call.arguments.has("--no-session-persistence") or forgets)
        self.resumed = history.to_resume(call.arguments, self.config.project)
        self.standby: str | None = None  # whether one was used, and if not, why
        self.unasked_exit: int | None = None  # its code, if Claude Code has ended by itself, and not with a refusal
        self.writer_lock = WriterLock()
        self.lost_writes: LostWrites | None = None  # if the session was to be saved, and is not
        self._warnings: list[str] = []
        self.folder = RunFolder()
        try:
            self.call = call.replace(arguments=call.arguments.with_values_mapped("--mcp-config", self._save_if_piped))
            self.records = self._find_room_for_records()
        except BaseException:
            self.folder.remove()
            raise
        # Any other entrypoint is the caller's own choice, which print mode keeps too.
        hides = self.config.env.get("CLAUDE_CODE_ENTRYPOINT", "") in ("", "cli")
        self.aftercare = Aftercare(self.folder, self.records, self.persists, hides)
        if call.skip_startup_dialogs:
            self.aftercare.note_consent()
        try:
            # We fork so as to leave the transcript alone, and the fork is deleted. The caller's id stays the valid one.
            is_stand_in = self.resumed and not self.persists and not call.arguments.has("--fork-session")
            self.stands_for = history.session_id_of(self.resumed or "") if is_stand_in else None
            self.inquiry = Inquiry(binary, self.call.arguments, self.folder, self.capabilities)
            self._make_first_plan()
            self._history = self._prepare_history()
            self.listener = self.listen()
            self._spawn()
        except BaseException:
            self.aftercare.finish()
            raise

    def _find_room_for_records(self) -> str:
        """The folder for Claude Code's transcript and status file. If the user's takes no writes, make a stand-in."""
        if not stand_in.is_read_only(self.config):
            if not (code := disks.lack_of_room(self.config.project.folder)):
                return self.config.dir
            self.lost_writes = LostWrites(self.config.dir, code) if self.persists else None
        folder = stand_in.path_in(self.folder.path)
        self.resumed, self.persists = stand_in.make_writable(self.config, folder, self.resumed), False
        return folder

    @property
    def began(self) -> float:
        """The Unix time of the last start. It is never in the future."""
        return self.start.earliest()

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = [*self._warnings, *self.plan.warnings], []
        return warnings

    def _save_if_piped(self, path: str) -> str:
        text = read_pipe(path)
        return path if text is None else self.folder.write(f"piped-{os.urandom(4).hex()}.json", text.encode())

    def read_config(self) -> Config:
        """The configuration as it is now. `config` has it as it was when the plan was made."""
        return self._read_config(self.call, self.config.given)

    def _read_config(self, call: Call, given: GivenSettings) -> Config:
        return Config(call.arguments, os.environ, os.getcwd(), given, self._skipped)

    def listen(self) -> _socket.socket:
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(self.plan.socket)
        listener.listen(64)
        return listener

    def replan_to_avoid(self, obstacle: str | None) -> bool:
        """Plan anew, around what this start ran into. True if the next start would be different."""
        before, was_on_stdin = self._what_is_started(), self.plan.prompt_on_stdin
        if obstacle:
            self._met |= {obstacle}
        self._replan(self.call, self.read_config())
        if not was_on_stdin:  # the prompt already waits to be typed
            self.plan = self.plan.replace(prompt_on_stdin=False)
        return self._what_is_started() != before

    def replan_for_skipped_settings(self, dialog_text: str) -> bool:
        """Plan anew, not relying on the settings files that a dialog names. True if the next start would differ."""
        self._skipped |= self._files_named_in(dialog_text)
        is_ours = os.path.basename(self.folder.path) in "".join(dialog_text.split())
        return self.replan_to_avoid(startup.SKIPPED_SETTINGS if is_ours else None)

    def hide_other_skills(self, names: Iterable[str]) -> None:
        """Have the next plan hide those that are not on the call's list of skills, if it has such a list."""
        if self.call.skills is not None:
            self.call = self.call.replace(other_skills=tuple(name for name in names if not self.call.has_skill(name)))

    def _files_named_in(self, text: str) -> frozenset[str]:
        unwrapped = "".join(text.split())
        return frozenset(path for path in self.config.files if "".join(path.split()) in unwrapped)

    @property
    def settings_were_skipped(self) -> bool:
        return startup.SKIPPED_SETTINGS in self._met

    def amend(self, change: Callable[[Call], Call], goes_on: bool) -> None:
        """Change the call and plan anew, or else raise and change nothing. `goes_on` says that a resume follows."""
        call = change(self.call)
        if goes_on:
            call = call.without_flags(*_TO_RESUME)
        settings = call.arguments.last("--settings")
        given = self.config.given if settings == self.call.arguments.last("--settings") else GivenSettings(settings)
        self._replan(call, self._read_config(call, given))

    def again(self, transcript: str | None = None) -> None:
        """Start Claude Code anew by the current plan, and resume `transcript`, which an earlier one of ours wrote."""
        if transcript:
            self.resumed = transcript
            self._history = self._prepare_history(is_ours=True)
        self._spawn()

    def _what_is_started(self) -> object:
        return self.plan.arguments, self.plan.env, self.plan.files, self.plan.startup.key, self.call.max_turns

    def _make_first_plan(self) -> None:
        """If `disableAllHooks` leads to a refusal, try again without the settings files that Claude Code skips."""
        try:
            self.call = self.call.with_turn_limit(self.config.max_turns)  # a second attempt keeps it
            self._replan(self.call, self.config)
        except UsageError:
            if self.config.hooks_off != "disableAllHooks":
                raise
            self._skipped = self._files_named_in(self.inquiry.faults_in_settings())
            self._replan(self.call, self.read_config())

    def _replan(self, call: Call, config: Config) -> None:
        """Make that call and configuration the current ones, with their plan. If planning raises, nothing changes."""
        call = call.with_turn_limit(config.max_turns).replace(verbose=call.arguments.has("--verbose") or config.verbose)
        call = call.with_events(config.includes_partial_messages, config.forwards_subagent_text)
        inquiry = self.inquiry.about(call.arguments)
        self.plan = make_plan(call, config, os.environ, self.folder.path, self.records, self.first, inquiry, self._met)
        self.call, self.config, self.inquiry = call, config, inquiry

    def _prepare_history(self, is_ours: bool = False) -> list[str]:
        arguments, config = self.call.arguments, self.config
        self.session_id = chosen_id = arguments.last("--session-id")  # where it is known in advance
        if chosen_id and os.path.exists(f"{config.project.folder}/{chosen_id}.jsonl"):
            raise WordedError(f"Error: Session ID {chosen_id} is already in use.")
        if title := (arguments.last("--name") or "").strip():
            self.aftercare.note_title(title)
        if not self.resumed:
            return self._name_new_session()
        if not (title or is_ours) and (title := history.recent_title(self.resumed)):
            self.aftercare.note_title(title)
        if not is_ours:
            self.aftercare.await_killed_runs(self.resumed)
        wants_fork = arguments.has("--fork-session") or not self.persists
        # If another run works on the transcript, each would miss the other's turn, so we must fork.
        forks = not is_ours and (wants_fork or not self.writer_lock.wait_for(self.resumed))
        if forks and not wants_fork:
            self._warnings.append(
                f"Warning: another process is working on session {history.session_id_of(self.resumed)}, "
                "so this run goes on in a copy of it, under a new session id."
            )
        if not forks:
            self.session_id = history.recorded_id(self.resumed)
            self.aftercare.note_session(self.session_id, is_new=False)
        source, flags = self._prepare_transcript(self.resumed, forks)
        at_home = os.path.dirname(source) in config.project.under(self.records).folders()
        if not (at_home or self.capabilities.resumes_by_path):
            version = self.capabilities.version
            raise UsageError(f"Claude Code {version} can resume only a whole session, in the folder where it began")
        flags.append(f"--resume={history.session_id_of(source) if at_home else source}")
        return [*flags, "--fork-session", *self._name_new_session()] if forks else flags

    def _name_new_session(self) -> list[str]:
        """A session that is not to be kept gets its id from us, so that it is found however early we are killed."""
        flags = []
        if not (self.session_id or self.persists):
            import uuid

            self.session_id = str(uuid.uuid4())
            flags.append(f"--session-id={self.session_id}")
        if self.session_id:
            self.aftercare.note_session(self.session_id, is_new=True)
        return flags

    def _prepare_transcript(self, source: str, forks: bool) -> tuple[str, list[str]]:
        """The transcript to resume, and any flag that it needs. One that is forked is copied rather than changed."""
        arguments, capabilities = self.call.arguments, self.capabilities
        names_mode = modes.is_certain(arguments)
        added = b"" if names_mode else history.mode_reset(source)
        message_id = arguments.last("--resume-session-at")
        length = history.length_through(source, message_id) if message_id else -1
        if message_id and (dropped := arguments.last("--resume-drops-turn")):
            history.check_dropped(source, message_id, dropped)
        if not forks:
            if added := added + (history.leaf_record(source, message_id) if message_id else b""):
                history.append(source, added)
        elif message_id or (added and capabilities.resumes_by_path):
            with open(source, "rb") as file:
                source = self.folder.write(os.path.basename(source), file.read(length))
            if not names_mode:
                history.append(source, history.mode_reset(source))
        elif added and not arguments.has("--permission-mode"):
            return source, ["--permission-mode=default"]
        return source, []

    def _spawn(self) -> None:
        plan = self.plan
        for name, text in plan.files.items():
            self.folder.keep(name, text.encode(errors="replace"))
        self.stderr = self.folder.write("stderr", b"")
        stdin = None
        if self.first and plan.prompt_on_stdin:
            stdin = self.folder.write("stdin", self.first.carried().encode(errors="replace"))
            self.aftercare.note_prompt(self.first)
        if plan.startup.needs_own_state:
            stand_in.make_onboarded(self.config, stand_in.path_in(self.folder.path), self.records != self.config.dir)
        if not plan.has_settings:
            self.aftercare.hold_off_url_handler()
        self.resumed_length = os.path.getsize(self.resumed) if self.resumed else 0
        self.log_length = os.path.getsize(plan.log) if os.path.isfile(plan.log) else 0
        self.subagent_lengths = history.subagent_lengths(self.resumed) if self.resumed else {}
        self.start = Moment()
        # A status file is named by its pid, and containers that share a home have equal pids.
        statuses = os.path.join(self.records, "sessions")
        for _ in range(_PIDS_TO_TRY):
            taken = entries(statuses)  # before the start, since ours may write its own before we look
            self.child = self._start(stdin)
            ours = os.path.join(statuses, f"{self.child.pid}.json")
            if ours not in taken and claim_number(self.records, self.child.pid):
                break
            self.child.abandon()
        else:
            raise ClaudeError(f"every process id that we got has a status file under {self.records}/sessions")
        self.aftercare.note_process(self.child.pid)
        if stdin:
            os.unlink(stdin)

    def _start(self, stdin: str | None) -> Child:
        plan = self.plan
        handed = {environment.KEY_DESCRIPTOR: plan.startup.key} if plan.startup.key else {}
        try:
            return Child([self.binary, *plan.arguments, *self._history], plan.env, self.stderr, stdin, handed)
        except OSError as error:
            raise ClaudeError(f"cannot start {self.binary}: {error}") from None
