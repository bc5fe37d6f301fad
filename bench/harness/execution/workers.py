"""Local worker processes. Each has a GPU in turn, is replaced if it dies, and ends with its parent."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from multiprocessing.connection import Connection, wait
from typing import Any

from bench.harness.execution.execute import Failure, execute, record_failure
from bench.harness.execution.jobs import Job
from bench.harness.execution.scheduler import Executor, JobResult
from bench.utils.progress import Advance, progress, show_progress_with

RELAY_SECONDS = 0.25

log = logging.getLogger(__name__)


class _Relay(logging.Handler):
    """Sends a worker's messages, progress and outcomes to its parent."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe, self._sending, self._bars = pipe, threading.Lock(), count()

    def send(self, *message: object) -> None:
        with self._sending:
            self._pipe.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", record.levelno, record.getMessage())

    @contextmanager
    def bar(self, description: str, total: float | None) -> Iterator[Advance]:
        bar, unsent, sent = next(self._bars), 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal unsent, sent
            unsent += amount
            if time.monotonic() - sent > RELAY_SECONDS:
                self.send("advance", bar, unsent)
                unsent, sent = 0.0, time.monotonic()

        self.send("open", bar, description, total)
        try:
            yield advance
        finally:
            self.send("close", bar)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(0, signal.SIGKILL)


def _free_gpu_memory() -> None:
    """Release what torch has cached, so that other workers on this GPU, and timed fits, have its memory."""
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()


def _serve(pipe: Connection, gpu: str | None) -> None:
    os.setsid()  # Ctrl-C reaches the parent alone, which then ends each worker with all that it started
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.dup2(2, 1)  # standard output belongs to the parent's table
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    relay = _Relay(pipe)
    show_progress_with(relay.bar)
    logging.getLogger("bench").addHandler(relay)
    logging.getLogger("bench").setLevel(logging.INFO)
    with suppress(EOFError):
        while True:
            failure = execute(pipe.recv())
            if gpu is not None and not failure:
                _free_gpu_memory()
            relay.send("ended", failure)


class _Worker:
    def __init__(self, gpu: str | None) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, gpu))
        self.process.start()
        theirs.close()
        self.gpu = gpu
        self.job: Job | None = None
        self.bars: dict[int, tuple[ExitStack, Advance]] = {}

    def start(self, job: Job) -> None:
        self.job = job
        self._show("open", -1, job.label, None)
        with suppress(BrokenPipeError):  # `receive` reports the death
            self.pipe.send(job)

    def _show(self, kind: str, *content: Any) -> None:
        if kind == "log":
            log.log(content[0], "%s", content[1])
        elif kind == "open":
            stack = ExitStack()
            self.bars[content[0]] = stack, stack.enter_context(progress(*content[1:]))
        elif kind == "advance":
            self.bars[content[0]][1](content[1])
        else:
            self.bars.pop(content[0])[0].close()

    def receive(self) -> list[JobResult]:
        """Take one message, and give the job's outcome if that is what it was."""
        job = self.job
        assert job is not None
        try:
            kind, *content = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.kill()
            reason = f"Its worker was killed (exit code {self.process.exitcode}), perhaps for want of memory."
            record_failure(job, reason)
            kind, content = "ended", [Failure(reason)]
        else:
            if kind == "ended" and content[0] and self.gpu is not None:
                self.kill()  # After some errors a process can no longer use its GPU.
        if kind != "ended":
            self._show(kind, *content)
            return []
        for bar in list(self.bars):
            self._show("close", bar)
        self.job = None
        return [(job, content[0])]

    def kill(self) -> None:
        assert self.process.pid is not None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()


class Workers(Executor):
    def __init__(self, size: int, gpus: int) -> None:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
        self._gpus = [visible[slot % gpus] if gpus else None for slot in range(size)]
        self._workers: dict[int, _Worker] = {}

    def offer(self, job: Job) -> bool:
        busy = {slot: worker.job for slot, worker in self._workers.items() if worker.job}
        free = [slot for slot in range(len(self._gpus)) if slot not in busy]
        if not free or (busy and any(other.alone for other in (job, *busy.values()))):
            return False
        slot = free[0]
        if slot not in self._workers or not self._workers[slot].process.is_alive():
            self._workers[slot] = _Worker(self._gpus[slot])
        self._workers[slot].start(job)
        return True

    def wait(self) -> list[JobResult]:
        busy = [worker for worker in self._workers.values() if worker.job]
        outcomes: list[JobResult] = []
        while not outcomes:
            speaking = wait([worker.pipe for worker in busy])
            outcomes = [outcome for worker in busy if worker.pipe in speaking for outcome in worker.receive()]
        return outcomes

    def close(self) -> None:
        for worker in self._workers.values():
            if worker.process.exitcode is None:
                worker.kill()
