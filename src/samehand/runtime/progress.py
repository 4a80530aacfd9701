"""Progress reporting: a task calls `track_progress`, and its caller installs the listener."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type ProgressListener = Callable[[str, int, int | None], None]
"""Called with the task name, the completed step count, and the total step count if known."""

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


@contextmanager
def use_progress_listener(listener: ProgressListener | None) -> Iterator[None]:
    """Send the progress of this thread's work to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def get_progress_listener() -> ProgressListener | None:
    return _listener.get()


def track_progress[Item](
    items: Iterable[Item], task: str, total: int | None = None
) -> Iterator[Item]:
    """Yield `items`, reporting each one as done when the next is requested."""
    listener = _listener.get()
    if listener is None:
        yield from items
        return
    listener(task, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        listener(task, done, total)
