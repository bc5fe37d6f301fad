"""Work on a stream of blocks with several threads, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, queued: int = 1
) -> Iterator[Result]:
    """The result for each item, in the items' order. At most `threads + queued` of them are in hand."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) == threads + queued:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
