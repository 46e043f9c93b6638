"""Every decision about one Claude Code. The core reads no file, presses no key and has no clock.

Theory of operation

We see Claude Code through five channels: its screen, its status file, its transcript, its debug log, and the calls of
our hooks. Only a hook call is sure to be current, because Claude Code waits for our answer. The others can lag, by
different amounts, so no part of the core may take their order of arrival for the order of events.

The driver turns what it reads into `inputs`, and gives each to `Core.receive` with the time. That returns `outputs`:
events for the front end, answers to hooks and commands, and jobs for the driver, whose results come back as inputs.
`Core.deadline` says when the driver must look again. The same inputs at the same times give the same outputs, which is
how the tests replay recorded runs.

Four parts decide, and each is the only one that does its job:

    turns      opens and ends turns, and counts their rounds
    gate       answers hooks: whether a request, a tool call or the end of a turn may go ahead
    timeline   holds back rows, deltas and notices until what goes before them has come, and then emits events
    inbox      says who has the keyboard next: a dialog, an interrupt, a change of mode, a prompt or a person

Each may use those above it in this list, and none below. `hooks`, `requests` and `lifecycle` lead a hook call, a
command and a start through them. What all of them know stands in the `Context`.

A decision that takes several steps is an `async` function. It runs on our own `Scheduler`, not on asyncio, and awaits
only conditions on what the core knows. It goes on in the same instant in which its condition holds, so nothing can
change in between. Every wait that can run out is a row of `waits`, which says what that means. For a guard it always
means that the session fails, and a failure ends every other wait.
"""
