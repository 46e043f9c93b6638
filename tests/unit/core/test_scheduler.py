"""The scheduler on which the core's decisions and the driver's key scripts run."""

from pty_claude._engine.core.scheduler import Cancelled, Scheduler, expect, until, within
from pty_claude._engine.core.waits import Limit, Patience


def settle(scheduler, now, may_time_out=True):
    while scheduler.advance(now, may_time_out):
        pass


def test_a_task_goes_on_only_while_its_condition_holds():
    scheduler, free, owners = Scheduler(print), [True], []

    async def take(name):
        await until(lambda: free)
        owners.append((name, free.pop()))

    tasks = [scheduler.start(take(name)) for name in "abc"]
    settle(scheduler, 0)
    free.append(True)
    settle(scheduler, 0)
    assert (owners, [task.is_done for task in tasks]) == ([("a", True), ("b", True)], [True, True, False])


def test_a_wait_runs_out_only_when_everything_has_been_read_and_no_other_task_can_end_it():
    timeouts, done = [], []
    scheduler = Scheduler(timeouts.append)
    first, second = (scheduler.start(within(Patience.FREE_BOX, holds)) for holds in (lambda: done, list))
    settle(scheduler, 0)
    settle(scheduler, 5, may_time_out=False)
    assert (first.is_done, second.is_done, scheduler.deadline) == (False, False, Patience.FREE_BOX.seconds)

    async def finish():
        done.append(True)

    scheduler.start(finish())
    settle(scheduler, 5)
    assert (first.value, second.value, timeouts) == (True, False, [Patience.FREE_BOX])


def test_a_failure_ends_every_wait_and_a_cancelled_task_may_still_clean_up():
    scheduler, tidied = Scheduler(print), []

    async def work():
        try:
            await until(list)
        finally:
            await until(lambda: tidied)

    cancelled, failing = scheduler.start(work()), scheduler.start(expect(Limit.ORDER, list))
    settle(scheduler, 0)
    cancelled.cancel()
    settle(scheduler, 0)
    assert not cancelled.is_done
    tidied.append(True)
    scheduler.failure = error = OSError()
    settle(scheduler, 0)
    assert (type(cancelled.error), failing.error) == (Cancelled, error)
