"""The text of --help, built from the flag table."""

import textwrap

from pty_claude._claude.cli import flags

_HEAD = """\
Usage: pty-claude [-p] [options] [prompt]
       pty-claude <command> [options]

Answers as `claude -p` does, by driving the real interactive Claude Code in a pseudo-terminal.
Unofficial. Anthropic's terms for your account apply.

Commands (each has its own --help):
  prompt, send     Start or continue a lasting session
  wait ID, retry ID, queue ID, watch, status, last, interrupt, attach, sessions
                   Follow and manage lasting sessions
  standby list, standby stop
                   Manage what PTY_CLAUDE_STANDBY=1 leaves waiting for your next call
  serve            Serve sessions over HTTP
  acp              Serve sessions to an editor, over ACP
  doctor           Check that your claude works with pty-claude, at no cost
"""


def text() -> str:
    ours = "\n".join(f"  {flag.usage:<26}{flag.note}" for flag in flags.TABLE if flag.fate == flags.OURS)

    def listed(*fates: str) -> str:
        shown = (
            flag for flag in flags.TABLE if flag.fate in fates and not (flag.hidden and flag.fate == flags.REFUSED)
        )
        names = " ".join(name for flag in shown for name in flag.names)
        return textwrap.fill(names, 110, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)

    working = f"Options that work as in `claude --help`:\n{listed(flags.CONSUMED, flags.FORWARDED)}"
    return f"{_HEAD}\nOur own options:\n{ours}\n\n{working}\n\nOptions that are refused:\n{listed(flags.REFUSED)}"
