"""Every length of time in the engine, in seconds, with what it means when that time is up.

Each row is named after what is awaited. Some waits add a time that the user has configured.
"""

from enum import Enum

from pty_claude._errors import ClaudeError, PtyClaudeError, UsageError


class ScreenError(ClaudeError):
    """An error to which the driver adds Claude Code's screen."""


class Wait(Enum):
    def __init__(self, seconds: float, meaning: str, kind: type[PtyClaudeError] = ClaudeError) -> None:
        self.seconds, self.meaning, self.kind = seconds, meaning, kind


_UNKNOWN_SCREEN = "Claude Code shows a screen that pty-claude does not recognise, so no key was pressed"
_SILENT_LOG = "Your {} hooks cannot be enforced: Claude Code's debug log does not show "


class Limit(Wait):
    """A wait that must succeed. When it runs out, its text is the error. Guards have only these."""

    OUR_HOOKS = 5, "{} cannot be enforced: Claude Code did not run our hooks. A policy may forbid them", UsageError
    LOG = 20, _SILENT_LOG + "what its hooks have done. The disk may be full, or the log switched off"
    END_OF_USERS_HOOKS = 20, _SILENT_LOG + "their end"
    MODULE_RELOAD = 1, "{}"
    ORDER = 60, "Claude Code did not answer our {} request in time"
    STANDBY_RENEWAL = 5, "Claude Code did not answer our {} request in time"
    STANDBY_AT_ITS_BOX = 5, "the standby is not at an unused input box"
    SCHEMA_CHECK = 3, "it takes more than 3 s, or too much memory, to compile"
    PROMPT_RECORD = 10, "{}", ScreenError
    HELD_PROMPT = 600, "Claude Code has held the prompt for 600 s without starting on it", ScreenError
    REPLY_RECORD = 10, "Claude Code ended the turn without recording the model's reply"
    TURN_STOP = 20, "the turn did not stop", ScreenError
    KEY_EFFECT = 20, "timed out waiting for {}", ScreenError
    IMAGE = 300, "timed out waiting for Claude Code to attach an image", ScreenError  # it shrinks a large PNG slowly
    PANEL_CLOSING = 5, "what a person has opened in Claude Code does not close", ScreenError
    END_OF_UNKNOWN_DIALOG = 5, _UNKNOWN_SCREEN, ScreenError
    END_OF_UNKNOWN_SCREEN = 10, _UNKNOWN_SCREEN, ScreenError
    END_OF_BLANK_SCREEN = 45, _UNKNOWN_SCREEN, ScreenError

    def error(self, what: str | None = None) -> PtyClaudeError:
        return self.kind(self.meaning.format(what))


class Patience(Wait):
    """A wait for something that has a substitute. Its text says what happens in its place."""

    # The start. The module usually loads 0.2 to 0.5 s after the input box shows, and our first hook runs just after.
    AUTO_MODE_OFFER = 1, "no offer comes, and the input box is real"
    MODE_IN_FOOTER = 1, "the mode counts as unknown, and as wrong where it had to be proved"
    MODULE = 1.8, "settings hooks stand in for the module"
    MODULE_AFTER_HOOKS = 0.5, "settings hooks stand in for the module, which would have spoken before them"
    LATE_MODULE = 0, "what needs the module is refused. A slow start adds to this time"
    MODULE_OF_A_RESUME = 30, "the new process goes on like one that never had the module"
    SERVERS = 5, "the prompt goes in without them, as in print mode"
    SERVERS_TOOLS = 2, "the first request may lack that server's tools"
    SERVER_DETAILS = 1, "the server's error or version is left out"
    HELD_PROMPT_RECORD = 5, "the prompt is sent again without that record"
    # The timeline. Claude Code writes each transcript on its own, every 100 ms.
    REWRITTEN_PROMPT = 5, "the prompt counts as that of another process"
    SUBAGENTS_LAST_ROWS = 0.5, "its result goes out before its last steps"
    REST_OF_REPLY = 1, "the blocks that are recorded go out without the others"
    LIMIT_HEADERS = 1, "the refusal is told without its windows"
    ROWS_BEFORE_A_NOTICE = 0.3, "the notice goes out, since no earlier row is to come"
    COPIED_ROW = 0.5, "we look whether the disk is full"
    ROW_OF_AN_IDLE_TURN = 1, "we look whether the disk is full, although there is no copy"
    COPIED_ANSWER = 8, "the module's copy stands in, before the reply would count as lost"
    DISPLAY_HOOKS = 3, "we run the MessageDisplay hooks ourselves"
    END_OF_LAST_TURN = 5, "the next turn's request goes ahead, and its deltas may come early"
    WAKEUP = 90, "the wakeup counts as cancelled. The scheduler has minutes for its unit"
    # The gate.
    LOG_WITHOUT_HOOKS = 5, "the call goes on, since nothing that we know of could have a hook there"
    OTHER_CALLS_CHECK = 20, "the call goes on beside the slow one, and a `defer` of either ends the run"
    END_OF_REPLY = 60, "permission is asked before the reply's words are shown"
    CALLS_RECORD = 1, "permission is asked before the call is shown"
    CALLERS_HOOK = 0, "the hook has timed out, as in print mode. Its own timeout adds to this time"
    CANCEL_KEY = 3, "the module aborts the turn, and the model is not told of the interrupt"
    HOOK_FOR_A_DIALOG = 5, "the dialog is shown or denied without its tool call"
    # The inbox.
    FREE_BOX = 1, "the keys wait for their next chance"
    PROMPT_BEFORE_CANCEL = 1, "the cancel key is pressed, and the prompt may leave no row"
    CANCEL_EFFECT = 1, "the key is pressed again. Two in quicker succession open a menu, or quit"
    LIMIT_MENU = 1.5, "no menu follows the error of a usage limit, and prompts go in again"
    DIALOG_BEHIND_A_DRAFT = 10, "the person gets their draft back"
    PAUSE_IN_TYPING = 4, "a dialog that waits behind a person's draft is uncovered while they type"
    # Key scripts.
    ENTER_EFFECT = 2, "we find out whether the key was lost, and then press it again"
    HINT_GONE = 3, "the mode key is pressed although a hint stands in the mode's place"
    DIALOG_GONE = 4, "Esc is pressed again, a few times"
    FILLER_GONE = 2, "the next prompt clears the input box"
    ECHO = 1.5, "the person's key has changed nothing"
    HELD_KEY_EFFECT = 0.3, "the next held key follows"
    DRAFT_KEY_EFFECT = 3, "the draft is tried another way, or left as it is"
    STASH_RETURN = 0.5, "we press the key that brings the draft back"
    SCREEN_AFTER_PANEL = 5, "the panel counts as closed"
    REPAINT = 3, "the screen is read as it is, after a change of size"
    # The end.
    EXIT = 5, "Claude Code is killed, unless it is running SessionEnd hooks"
    SESSION_END_HOOKS = 0, "Claude Code is killed. Its own timeout for those hooks adds to this time"


class Delay(Wait):
    """Time that has to pass. Its text says what that proves or brings about."""

    # How long an idle Claude Code must record nothing before a turn counts as ended.
    NO_QUIET = 0, "no row can follow"
    SHORT_QUIET = 0.25, "no further row comes where a turn usually ends"
    UNRECORDED_STOP = 0.6, "a prompt that we have stopped will leave no row"
    LONG_QUIET = 2, "no further row comes where a turn seldom ends"
    QUIET_WITHOUT_STATUS = 20, "the same, where no status file says that Claude Code is idle"
    # The screen and the keys.
    STEADY_DIALOG = 0.25, "the dialog takes keys. Earlier ones are undone"
    STEADY_PANEL = 0.15, "it is a panel, and no half-painted frame"
    DOUBLE_PRESS = 1, "another Ctrl+C does not end Claude Code"
    TEXT_KEY = 0.15, "all that a person's letter does can be seen"
    COMMAND_KEY = 0.5, "all that any other key does can be seen, and its slash command is recorded"
    PANEL_OPENING = 5, "a panel that opens now was not asked for by the person's last key"
    GLANCE = 0.25, "a person can have seen the dialog"
    TYPING_PAUSE = 0.7, "a person who has stopped typing is looking at the screen"
    PAUSE_BEFORE_ENTER = 2, "their Enter is meant for the dialog, which it would approve, and not for a draft"
    PAUSE_BEFORE_UNCOVERING = 1.5, "their draft may be put aside for a dialog"
    CANCEL_BY_A_PERSON = 3, "a turn that ends now was not stopped by their last cancel key"
    DIALOG_ANSWERED = 0.5, "a person has answered, and no further dialog takes that one's place"
    WINDOW_FRAME = 0.02, "a small window is painted again"
    # A usage limit that a turn sleeps through. These count by the wall clock.
    AFTER_RESET = 3, "the limit's menu has come and gone, and a clock that is a little ahead does no harm"
    LIMIT_RETRY = 30, "a limit that has outlasted its reset is asked again. Each further refusal doubles this"
    LONGEST_LIMIT_RETRY = 1800, "it is asked again however often it has refused"
    # Claude Code's own timers.
    ROWS_AFTER_LEAVING = 0.5, "the conversation that a person has left is written to its end"
    TOOLS_HANDOVER = 0.05, "a server's tools, which are logged first, are ready for the next keys"
    DECISION_LINE = 0.05, "the line about a hook's decision has followed the line about its end"
    LONGEST_START = 30, "a longer start does not lengthen the waits that follow"
    LONG_WORK = 1, "only the spinner is painted, so painting is no reason to look"
    LONGEST_HOOK_REQUEST = 300, "the module is told to ask again, before its request would time out"
    # How often we look. The status file and the transcript also wake us, and nothing watches the log.
    LOG_POLL = 0.002, "a tool call waits for the log"
    TICK = 0.05, "Claude Code works"
    SLOW_TICK = 0.2, "a request or a tool is taking its time"
    RESTING_TICK = 0.5, "nothing is going on"
    SLEEPING_TICK = 2, "a turn waits for a usage limit's reset"
    FOLDER_CHECK = 0.1, "we look whether a cleaner has taken our files"
    ROOM_CHECK = 0.5, "we look at the disk again, which costs a write"
