"""make soak: many runs at once in one folder on busy cores, the same in containers that share a home, runs that get a
signal at a seeded random moment, and random configurations beside the real `claude -p`. Half of the runs have viewers
that come and go, and each run's record is compared with its result.

`make soak RUNS="50 10 20 20"` is a short one. With PTY_CLAUDE_STANDBY=1, every run may take a standby. Nothing is
retried.
"""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from pty_claude._testing.model import USAGE, Reply, thought, use
from tests import differential, machine, standbys
from tests.harness import JSON, STREAM, Box, lines, wait_until
from tests.tools import viewers

AT_ONCE = 8
SEED = 7
WORDS = r"run number|answer \d|echo hi|touch denied|three things"
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)


RESULTS = {}  # by session id, until their records are checked
AUDIENCES = {}  # by the number of a run that has viewers


def respond(request):
    """Each run's number decides its answer and its usage, so that a mix-up cannot go unseen."""
    number = int(json.dumps(request.body["messages"]).partition("run number ")[2][:4])
    usage = {**USAGE, "input_tokens": 1000 + number}
    if audience := AUDIENCES.get(number):
        audience.arrive()
    if number % 3 and request.newest[0]["type"] != "tool_result":
        call = use("Bash", command="echo hi" if number % 3 == 1 else "touch denied")
        if number % 7 < 2:  # as a real model does it
            others = use("Bash", command="sleep 0.2"), use("Bash", command="pwd")
            blocks = thought("Which first?"), "I will do three things.", others[0], call, others[1]
            return Reply(*blocks, usage=usage, piece=8, pace=0.06, linger=0.1)
        return Reply(call, usage=usage, linger=number % 2 * 0.02)
    return Reply(f"answer {number}", usage=usage)


def arguments(number):
    return [
        "-p",
        f"run number {number:04}" + "\n\tand more" * (number % 4 == 3),
        *(STREAM if number % 5 == 4 else JSON),
    ]


def problems_of(result, number, price):
    requests = 2 if number % 3 else 1
    found = {
        "answer": result["result"] == f"answer {number}",
        "usage": (result["usage"]["input_tokens"], result["usage"]["output_tokens"])
        == (requests * (1000 + number), requests * USAGE["output_tokens"]),
        "denials": len(result["permission_denials"]) == (number % 3 == 2),
        "cost": price is None or abs((result["total_cost_usd"] or 0) - requests * price(number)) < 1e-9,
    }
    return [f"wrong {what}: {result}" for what, right in found.items() if not right]


def prices(box):
    """The cost of one request by its run's number, from two runs of the real print mode."""
    low, high = (lines(box.oracle(*arguments(number)[1:]).stdout)[-1]["total_cost_usd"] for number in (0, 3000))
    records_cost = lines(box.run(*arguments(0)).stdout)[-1]["total_cost_usd"] is not None
    return (lambda number: low + (high - low) * number / 3000) if records_cost else None


def plain_run(box, number, price):
    report = box.root / f"report-{number}.json"
    flags = [f"--debug-report={report}"] if standbys.ARE_WANTED else []
    with audience_for(box, number) as audience:
        done = box.run(*arguments(number), *flags, *audience.flags, timeout=180)
    if done.returncode or done.stderr:
        return [f"exit {done.returncode}: {done.stderr}", *audience.problems]
    result = lines(done.stdout)[-1]
    RESULTS[result["session_id"]] = result
    return [*problems_of(result, number, price), *audience.problems]


@contextlib.contextmanager
def audience_for(box, number):
    chance = random.Random(SEED * 20_000 + number)
    count = chance.randint(1, 3) if number % 2 == 0 else 0
    AUDIENCES[number] = audience = viewers.Audience(box, chance, count, has_a_request=number % 3 == 2)
    try:
        yield audience
    finally:
        AUDIENCES.pop(number).disperse()


def problems_of_records(box):
    """Listing the runs also files away those that were killed."""
    running = box.path("~/.pty-claude/running")
    for folder in running.glob("*"):
        if not (folder / "run.json").exists():
            os.utime(folder, (0, 0))  # a run that was killed before it had a record passes for starting, for a minute
    listed = box.json("sessions", "--runs", "--since", "1d", "--json")
    statuses = {each["sessionId"]: each for each in listed}
    problems = [f"left under running/: {folder.name}" for folder in running.glob("*")]
    problems += [f"still listed as running: {each}" for each in listed if each["alive"]]
    while RESULTS:
        session_id, result = RESULTS.popitem()
        wanted = {"state": "done", "exitCode": 0, "turns": result["num_turns"]}
        wanted |= {"denials": len(result["permission_denials"]), "totalCostUsd": result["total_cost_usd"]}
        if not wanted.items() <= statuses.get(session_id, {}).items():
            problems.append(f"the record is not {wanted}: {statuses.get(session_id)}")
    stored = (path for path in box.path("~/.pty-claude/runs").rglob("*") if path.is_file())
    return problems + [f"{path} has the conversation" for path in stored if re.search(WORDS, path.read_text())]


def take_reports(box):
    """How many runs had a standby, and why the others had none."""
    verdicts = Counter()
    for path in box.root.glob("report-*.json"):
        verdicts[json.loads(path.read_text())["standby"]] += 1
        path.unlink()
    return dict(verdicts)


def leave_a_standby(box, number):
    """Gives the pid of the only one's host."""
    box.run("standby", "stop")
    box.run(*arguments(number))
    return standbys.ready(box)[0]["pid"]


def signalled_run(box, number, price, span):
    """An answer must be right or absent, and an absent one must not pass for success."""
    chance = random.Random(SEED * 10_000 + number)
    victim, sent = chance.choice(["us", "claude", *["host"] * standbys.ARE_WANTED]), chance.choice(SIGNALS)
    host = standbys.ARE_WANTED and psutil.Process(leave_a_standby(box, number))
    running = box.start(*arguments(number), stdin=subprocess.DEVNULL)
    time.sleep(chance.uniform(0, span))
    pid = running.process.pid  # not reaped yet, so the pid is still its own
    with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess, StopIteration):
        target = psutil.Process(pid) if victim == "us" or not host else host
        if victim == "claude":
            target = next(each for each in target.children() if "--settings" in " ".join(each.cmdline()))
        target.send_signal(sent)
    code, out, err = running.finish()
    if host:
        box.run("standby", "stop")
    wait_until(lambda: not box.processes(), f"the processes of run {number} to end after {sent.name} to {victim}")
    results = [event for event in lines(out.rpartition("\n")[0]) if event["type"] == "result"]
    answers = [result for result in results if not result["is_error"]]
    problems = [
        problem
        for result in answers
        for problem in problems_of(result, number, price if result["total_cost_usd"] else None)
    ]
    if code == 0 and not answers and (victim == "claude" or (sent, len(results)) != (signal.SIGINT, 1)):
        problems.append("exit 0 with no answer")
    if (
        "Traceback" in err and code != -signal.SIGINT and "KeyboardInterrupt" not in err
    ):  # Python's own start is not ours
        problems.append(err)
    return "answered" if answers else "cut short", [f"{sent.name} to {victim}: {problem}" for problem in problems]


@contextlib.contextmanager
def busy_cores():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def compare_configurations(count):
    """Gives how many let more run than print mode does."""
    verdicts = Counter()
    with ThreadPoolExecutor(3) as pool:
        for seed, outcome in enumerate(pool.map(differential.compare, range(count))):
            verdicts[outcome.verdict] += 1
            if outcome.verdict != "same":
                difference = sorted(outcome.ours ^ outcome.theirs)
                print(f"configuration {seed}: {outcome.verdict}, {difference} {outcome.refusal[:100]!r}", flush=True)
    print(f"{count} configurations: {dict(verdicts)}")
    return verdicts["WIDER"]


def main(plain=500, signalled=100, contained=100, configurations=300):
    if contained and not machine.HAS_NAMESPACES:
        sys.exit('Containers need root on Linux. To go without: make soak RUNS="500 100 0"')
    failures = 0

    def tell(number, problems):
        nonlocal failures
        failures += bool(problems)
        for problem in problems:
            print(f"run {number}: {problem}", flush=True)

    with Box() as box:
        box.model.otherwise = respond
        box.write("~/.claude/settings.json", {"theme": "light"})
        if standbys.ARE_WANTED:
            standbys.switch_on(box)
        consents, price, extra = box.consents(), prices(box), 0
        for what, count, prefix in (("runs", plain, []), ("runs in pid namespaces", contained, machine.CONTAINER)):
            box.prefix, asked, failed, began = prefix, len(box.model.requests), failures, time.monotonic()
            with busy_cores(), ThreadPoolExecutor(AT_ONCE) as pool:
                for number, problems in enumerate(pool.map(lambda number: plain_run(box, number, price), range(count))):
                    tell(number, problems)
            more = len(box.model.requests) - asked - sum(2 if number % 3 else 1 for number in range(count))
            took, extra = time.monotonic() - began, extra + abs(more)
            print(
                f"{count} {what}, {AT_ONCE} at once, in {took:.0f} s: {failures - failed} failed, {more} extra requests"
            )
            box.prefix = []
            tell("records", problems_of_records(box))
            if standbys.ARE_WANTED:
                print(f"standbys: {take_reports(box)}")
        print(f"viewers: {dict(viewers.SEEN)}")
        began = time.monotonic()
        tell(1, plain_run(box, 1, price))
        span, outcomes = time.monotonic() - began, Counter()
        for number in range(signalled):
            outcome, problems = signalled_run(box, number, price, span)
            outcomes[outcome] += 1
            tell(number, problems)
        tell(0, plain_run(box, 0, price))
        if standbys.ARE_WANTED:
            box.run("standby", "stop")
            wait_until(lambda: not box.processes(), "the standbys to end")
        tell("records", problems_of_records(box))
        left = {
            "processes": box.processes(),
            "temporary files": box.our_temporary_files(),
            "project files": box.files(),
            "input history": list(box.home.glob(".claude/history.jsonl")),
        }
        intact = box.consents() == consents
        print(f"{signalled} signalled runs: {dict(outcomes)}; left behind: {left}; configuration intact: {intact}")
    failures += compare_configurations(configurations)
    print(f"{failures} failures in all")
    return int(bool(failures or extra or any(left.values()) or not intact))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
