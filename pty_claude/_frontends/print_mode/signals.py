"""The signals that end a run, before and after its event loop."""

import signal

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)


class Signalled(BaseException):
    """A signal came while no event loop was running."""

    def __init__(self, number: int) -> None:
        self.number = number


def raise_on_signals() -> None:
    def handle(number: int, _: object) -> None:
        raise Signalled(number)

    for number in SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, handle)
