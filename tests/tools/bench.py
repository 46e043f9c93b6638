"""make bench: our time beside that of `claude -p`, taken in turns.

The jobs have a model as slow as a real one. In the other parts it answers at once, which shows our own share.

`PARTS=size` measures how time and memory grow with the work, and `PARTS=phases` where a plain call's time goes.
`PARTS=beside_a_revision REVISION=…` compares us with an earlier commit of ours.
"""

import compileall
import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
import uuid
from functools import partial

import psutil

from pty_claude._codec import dumps
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, thought, use
from tests import releases, standbys
from tests.e2e.http_daemon import Daemon
from tests.e2e.lasting import Window
from tests.harness import JSON, LIVE, STREAM, Box, deltas, lines, user

ROUNDS = 20
DELTAS = "--include-partial-messages"
THOUGHT = thought("Let me see. " * 20)


def lifelike(*blocks):
    """Half a second to its first word, and then 400 characters a second."""
    return Reply(THOUGHT, *blocks, wait=0.5, piece=16, pace=0.04)


def instant(*blocks):
    return Reply(*blocks, thinks=False, wait=0, piece=8192, pace=0, linger=0)


def quick_box():
    box = Box()
    box.model.otherwise = lambda _: instant("OK")
    return box


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def answered(done):
    assert done.stdout == "OK\n" or lines(done.stdout)[-1]["result"] == "OK", done


def compare(name, theirs, ours, pause=0.0, rounds=ROUNDS, measure=timed, other="claude -p"):
    """The first pair warms the caches and is left out."""
    pairs = []
    for _ in range(rounds + 1):
        pairs.append([(time.sleep(pause), measure(work))[1] for work in (theirs, ours)])
    real, shim = (statistics.median(column) for column in zip(*pairs[1:], strict=True))
    ratio = statistics.median(b / a for a, b in pairs[1:])
    print(
        f"{name:<34}{other} {real:.3f} s   pty-claude {shim:.3f} s   {ratio:5.2f}x   {shim - real:+.3f} s", flush=True
    )


def one_call(name, *arguments):
    with quick_box() as box:
        box.trust()
        compare(name, lambda: answered(box.oracle(*arguments)), lambda: answered(box.run("-p", *arguments)))


def jobs():
    def job(run):
        calls = use("Bash", command="ls"), use("Bash", command="pwd")
        box.script(*(lifelike("I will look. " * 10, *calls) for _ in range(5)), lifelike("OK"))
        answered(run("say OK", *STREAM, DELTAS))

    def wait_for_a_word(running):
        box.script(lifelike("OK"))
        began = time.perf_counter()
        running.send(user("say OK"))
        while not deltas([running.read()], "thinking"):
            pass
        waited = time.perf_counter() - began
        assert running.until("result")["result"] == "OK"
        return waited

    with Box() as box:
        box.trust()
        compare("a job of six replies", lambda: job(box.oracle), lambda: job(box.run), rounds=ROUNDS // 2)
        theirs, ours = box.start("-p", *LIVE, DELTAS, command=[box.claude]), box.start(*LIVE, DELTAS)
        compare("the wait for a first word", theirs, ours, measure=wait_for_a_word)


def calls():
    one_call("one call, json", "say OK", *JSON)
    one_call("one call, stream-json", "say OK", *STREAM)


def on_standby():
    """The pause lets the next standby start, so that it slows neither side."""
    slow = f"--mcp-config={json.dumps({'mcpServers': {'slow': mcp_server(1.5)}})}"
    for name, flags, pause in (("standby", (), 1), ("standby, slow MCP", (slow,), 1.5)):
        with quick_box() as box:
            box.trust()
            call = ("say OK", *JSON, *flags)
            standbys.leave_one(box, *call[1:])
            compare(name, lambda: answered(box.oracle(*call)), lambda: answered(box.run("-p", *call)), pause)  # noqa: B023
    one_call("one call, json, slow MCP", "say OK", *JSON, slow)


def standing_by():
    with quick_box() as box:
        host = psutil.Process(standbys.leave_one(box)["pid"])
        time.sleep(2)
        for name, process in (("a standby's host", host), ("its Claude Code", host.children()[0])):
            share, memory = share_of_a_core(process.pid), process.memory_full_info()
            print(f"{name:<34}{memory.rss >> 20} MB, {memory.uss >> 20} MB its own, {share:.1%} of a core")


def follow_ups():
    def turn(running, text):
        running.send(user(text))
        assert running.until("result")["result"] == "OK"

    for name, text in (("follow-up turn, typed", "say OK"), ("follow-up turn, many lines", "say\nOK")):
        with quick_box() as box:
            theirs, ours = box.start("-p", *LIVE, command=[box.claude]), box.start(*LIVE)
            compare(name, lambda: turn(theirs, text), lambda: turn(ours, text), pause=0.15)  # noqa: B023
    with quick_box() as box:
        box.trust()
        printed = json.loads(box.oracle("go", *JSON).stdout)["session_id"]
        lasting = box.json("prompt", "--json", "go")["sessionId"]
        compare(
            "prompt --session / -p --resume",
            lambda: answered(box.oracle("say OK", "--resume", printed)),
            lambda: answered(box.run("prompt", "--session", lasting, "say OK")),
        )


def stored_session(box, turns):
    """A real session, closed, whose journal is then made that many turns long. Gives its folder."""
    box.script(Reply("I will look.", use("Bash", command="seq 500")), Reply("word " * 100))
    reply = box.json("prompt", "--json", "--auto-accept-startup-prompts", "--claude=--allowedTools=Bash", "go")
    box.run("sessions", "close", "--all")
    folder = box.path(f"~/.pty-claude/sessions/{reply['sessionId']}")
    *turn, closed = lines((folder / "events.jsonl").read_text())
    events = ({**event, "seq": seq} for seq, event in enumerate([*turn * turns, closed], 1))
    (folder / "events.jsonl").write_bytes(b"".join(dumps(event) + b"\n" for event in events))
    return folder


def children_cpu(work):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def many_sessions():
    with quick_box() as box:
        first, (transcript,) = stored_session(box, 20), box.transcripts()
        for _ in range(1999):
            name = str(uuid.uuid4())
            transcript.with_stem(name).hardlink_to(transcript)
            copy = first.with_name(name)
            copy.mkdir()
            for file in ("session.json", "events.jsonl"):
                (copy / file).write_text((first / file).read_text().replace(first.name, name))
        print(f"{'2,000 sessions, the first time':<34}{children_cpu(lambda: box.run('sessions')):.2f} CPU s")
        list_in_each_way(box, "2,000 sessions")


def list_in_each_way(box, what, *flags):
    for name, work in (
        ("in a pipe", lambda: box.run("sessions", *flags)),
        ("as JSON", lambda: box.json("sessions", "--json", *flags)),
        ("on a terminal", lambda: drained(Window(box, "sessions", *flags))),
    ):
        spent = statistics.median(children_cpu(work) for _ in range(5))
        print(f"{f'{what}, {name}':<34}{spent:.2f} CPU s", flush=True)


def drained(window):
    """Read its output without painting it, which for thousands of rows would take us many seconds."""
    with contextlib.suppress(EOFError):
        while window.process.read(1 << 16):
            pass
    assert window.process.wait() == 0


def many_runs():
    with quick_box() as box:
        answered(box.run("-p", "go", "--name", "job"))
        (first,), (transcript,) = box.path("~/.pty-claude/runs").glob("*/*"), box.transcripts()
        record = first.read_text()
        for _ in range(9999):
            run, session = str(uuid.uuid4()), str(uuid.uuid4())
            transcript.with_stem(session).hardlink_to(transcript)
            first.with_stem(run).write_text(record.replace(first.stem, run).replace(transcript.stem, session))
        assert len(box.json("sessions", "--json", "--runs", "--since", "1d")) == 10_000
        list_in_each_way(box, "10,000 runs", "--runs", "--since", "1d")


def beside_a_revision():
    """Both sides are copies, so that neither gains by where it lies."""
    with quick_box() as box:
        box.trust()
        for revision, folder in ((os.environ["REVISION"], box.root / "then"), ("HEAD", box.root / "now")):
            folder.mkdir()
            source = subprocess.check_output(["git", "archive", revision, "pty_claude"], cwd=releases.ROOT)
            subprocess.run(["tar", "-xf", "-", "-C", folder], input=source, check=True)
            compileall.compile_dir(folder, quiet=1)

        def call(folder, flags, steps):
            box.script(*(lifelike(use("Bash", command="seq 500"), use("Bash", command="pwd")) for _ in range(steps)))
            answered(box.execute(["env", f"PYTHONPATH={box.root / folder}", *box.command, "-p", "go", *flags]))

        for name, flags, steps, rounds in (
            ("One call, json", JSON, 0, 60),
            ("A job with six commands, streamed", (*STREAM, DELTAS, "--allowedTools=Bash"), 3, 8),
        ):
            then, now = (partial(call, folder, flags, steps) for folder in ("then", "now"))
            compare(name, then, now, rounds=rounds, other=os.environ["REVISION"])


def replays():
    def over_http():
        with daemon.stream("GET", f"/sessions/{session}/watch?follow=false") as response:
            assert b"".join(response.iter_raw()).count(b"\n\n") == count

    def by_command():
        assert box.run("watch", session, "--no-follow").stdout.count("\n") == count

    with quick_box() as box, Daemon(box) as daemon:
        folder = stored_session(box, 5000)
        session, count = folder.name, (folder / "events.jsonl").read_bytes().count(b"\n")
        pairs = [(timed(by_command), timed(over_http)) for _ in range(5)]
        command, http = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(b / a for a, b in pairs)
        print(
            f"{f'a replay of {count:,} events':<34}watch {command:.3f} s   HTTP {http:.3f} s   {ratio:5.2f}x",
            flush=True,
        )


def phases():
    """From the timeline of --debug-report, whose clock starts at the spawn."""
    names = ("ours, before and after", "spawn to input box", "keys to busy", "busy to idle", "hang-up to exit")
    rounds = []
    with quick_box() as box:
        box.trust()
        while len(rounds) <= ROUNDS:
            whole = timed(lambda: answered(box.run("-p", "say OK", *JSON, "--debug-report=report.json"))) * 1000
            report = json.loads(box.path("report.json").read_text())
            at = {entry["what"]: entry["ms"] for entry in report["timeline"]}
            shown = next(each["ms"] for each in report["screens"] if "❯" in each["rows"])
            end = report["timeline"][-1]["ms"]
            if "busy" in at:  # it can pass unseen
                rounds.append((whole - end, shown, at["busy"] - shown, at["idle"] - at["busy"], end - at["idle"]))
    for name, column in zip(names, zip(*rounds[1:], strict=True), strict=True):
        print(f"{name:<34}{statistics.median(column):.0f} ms")


def megabytes_held(pid):
    return psutil.Process(pid).memory_info().rss / (1 << 20)


def cpu_seconds(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def share_of_a_core(pid):
    before = cpu_seconds(pid)
    time.sleep(10)
    return (cpu_seconds(pid) - before) / 10


def waiting():
    with quick_box() as box:
        box.script(Reply(gate=threading.Event()))
        pid = box.start("-p", "go", *JSON, stdin=subprocess.DEVNULL).process.pid
        box.model.wait_for_requests()
        time.sleep(2)
        share = share_of_a_core(pid)
        print(f"{'our process, waiting 10 s':<34}{megabytes_held(pid):.0f} MB, {share:.1%} of a core")


def long_history(box, megabytes):
    """A real transcript, made long with earlier turns that a compaction has left behind."""
    session = json.loads(box.oracle("go", *JSON).stdout)["session_id"]
    box.oracle("/compact", "--resume", session)
    (path,) = box.transcripts()
    real = path.read_text()
    model = next(record for record in lines(real) if record["type"] == "user")
    filler = {**model, "message": {"role": "user", "content": "old words " * 1000}}
    path.write_text(
        "".join(json.dumps({**filler, "uuid": str(uuid.uuid4())}) + "\n" for _ in range(int(megabytes * 100))) + real
    )
    return ["go", "--resume", session], b""


def big_prompt(box, megabytes):
    return [], b"a line of a long log\n" * int(megabytes * 1e6 / 21)


def big_reply(box, megabytes):
    box.script(instant("a line of a long reply\n" * int(megabytes * 1e6 / 23)))
    return ["go"], b""


def many_steps(box, count):
    box.script(*[instant(use("Bash", command=f"echo {n}")) for n in range(int(count))])
    return ["go", "--allowedTools=Bash"], b""


def measured(prepare, amount, oracle):
    """Wall seconds, and for our own process, CPU seconds and peak megabytes."""
    with quick_box() as box:
        arguments, stdin = prepare(box, amount)
        with box.write("~/in", stdin).open() as source, box.path("~/out").open("w") as sink:
            began, cpu, memory = time.perf_counter(), 0, 0
            process = box.start(
                "-p", *arguments, *JSON, command=[box.claude] * oracle, stdin=source, stdout=sink
            ).process
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):  # it has just exited
                    cpu, memory = cpu_seconds(process.pid), max(memory, megabytes_held(process.pid))
                time.sleep(0.002)
            wall = time.perf_counter() - began
        assert process.returncode == 0, process.stderr.read()
        assert not box.model.script
        return wall, cpu, memory


def size():
    print(f"{'':<22}{'claude -p':>10}{'pty-claude':>12}{'our CPU':>10}{'our peak':>10}")
    for name, prepare, most in (
        ("MB prompt", big_prompt, 1),
        ("MB reply", big_reply, 5),
        ("tool steps", many_steps, 500),
        ("MB resumed", long_history, 50),
    ):
        for amount in (most / 10, most):
            real, (wall, cpu, memory) = measured(prepare, amount, True)[0], measured(prepare, amount, False)
            print(f"{f'{amount:g} {name}':<22}{real:>8.2f} s{wall:>10.2f} s{cpu:>8.2f} s{memory:>7.0f} MB", flush=True)


if __name__ == "__main__":
    print(f"Claude Code {releases.VERSION}, {os.cpu_count()} cores")
    for part in sys.argv[1:] or [
        "jobs",
        "calls",
        "follow_ups",
        "on_standby",
        "waiting",
        "standing_by",
        "many_sessions",
        "many_runs",
        "replays",
    ]:
        globals()[part]()
