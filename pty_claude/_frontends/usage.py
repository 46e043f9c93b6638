"""The text of --help, built from the flag table."""

import textwrap

from pty_claude._claude.cli import flags

_WIDTH = 80
_HEAD = """\
Usage: pty-claude [-p] [options] [prompt]
       pty-claude <command> [options]

Answers as `claude -p` does, by driving the real interactive Claude Code in a
pseudo-terminal. Unofficial. Anthropic's terms for your account apply.

Commands, each with a --help. An ID is the id or name of a session or a -p call.
  prompt, send TEXT        Start or continue a session; steer or answer a call
  sessions, ls             List sessions and calls; --since 12h adds past ones
  status, watch, last ID   Its state, its events, its latest answer
  attach ID [--take]       Show its screen, or take over its keyboard
  wait, interrupt ID       Wait for its answer, or cancel its turn
  retry, queue ID          Take a failed turn up again; list or drop prompts
  stop, rm ID              Close it, or also forget it
  report ID [FILE]         Write its bug report
  standby list|stop        Manage what PTY_CLAUDE_STANDBY=1 leaves waiting
  serve, acp               Serve sessions over HTTP, or to an editor
  doctor                   Check that your claude works with us, at no cost
  completion SHELL         Print the completion script for bash, zsh or fish
"""


def text() -> str:
    ours = "\n".join(
        textwrap.fill(flag.note, _WIDTH, initial_indent=f"  {flag.usage:<25}", subsequent_indent=" " * 27)
        for flag in flags.TABLE
        if flag.fate == flags.OURS
    )

    def listed(*fates: str) -> str:
        shown = (
            flag for flag in flags.TABLE if flag.fate in fates and not (flag.hidden and flag.fate == flags.REFUSED)
        )
        names = " ".join(name for flag in shown for name in flag.names)
        return textwrap.fill(names, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)

    working = f"Options that work as in `claude --help`:\n{listed(flags.CONSUMED, flags.FORWARDED)}"
    return f"{_HEAD}\nOur own options:\n{ours}\n\n{working}\n\nOptions that are refused:\n{listed(flags.REFUSED)}"
