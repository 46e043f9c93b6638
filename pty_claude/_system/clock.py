import time


def timestamp(seconds: float) -> str:
    """In the form that JavaScript writes, which sorts as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"
