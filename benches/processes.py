"""Measures programs from outside, with all their descendants, and starts them. Linux only."""

import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

STOP_SECONDS = 20
LOG_TAIL_BYTES = 4000
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# Positions in /proc/PID/stat, counted from the field after the command's name.
PARENT, REAPED_USER_TICKS, REAPED_SYSTEM_TICKS = 1, 13, 14


class BenchmarkError(Exception):
    """The run cannot give a figure that can be trusted."""


@dataclass(frozen=True)
class Contender:
    """An implementation under test, as commands that take Snuba's flags and environment."""

    name: str
    command: Sequence[str]


@dataclass(frozen=True)
class Running:
    """A server that somebody else has started on this machine."""

    host: str
    port: int
    pid: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def stat_fields(pid: int) -> list[bytes]:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def kibibytes(pid: int, file: str) -> dict[str, int]:
    text = Path(f"/proc/{pid}/{file}").read_text()
    return {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", text)}


def cpu_clock(pid: int) -> int:
    """The result of clock_getcpuclockid(3): it counts nanoseconds, where /proc counts 10 ms."""
    return (~pid << 3) | 2


class Process:
    def __init__(self, name: str, pid: int) -> None:
        self.name = name
        self.pid = pid

    def _tree(self) -> list[int]:
        children = defaultdict(list)
        for entry in os.scandir("/proc"):
            if entry.name.isdigit():
                with suppress(OSError):
                    children[int(stat_fields(int(entry.name))[PARENT])].append(int(entry.name))
        pids = [self.pid]
        for pid in pids:
            pids.extend(children[pid])
        return pids

    def cpu_seconds(self) -> float:
        """User and system time so far, including that of threads and children that have ended."""
        total = 0.0
        for pid in self._tree():
            with suppress(OSError):
                fields = stat_fields(pid)
                reaped = int(fields[REAPED_USER_TICKS]) + int(fields[REAPED_SYSTEM_TICKS])
                total += time.clock_gettime(cpu_clock(pid)) + reaped / TICKS_PER_SECOND
        return total

    def _memory_bytes(self, of_one: Callable[[dict[str, int]], int]) -> int:
        total = 0
        for pid in self._tree():
            with suppress(OSError, KeyError):
                total += of_one(kibibytes(pid, "status") | kibibytes(pid, "smaps_rollup"))
        return total * 1024

    def memory_bytes(self) -> int:
        """PSS: what is resident now, with shared pages counted in proportion."""
        return self._memory_bytes(lambda sizes: sizes["Pss"])

    def private_memory_bytes(self) -> int:
        """What a second copy would add: the pages that no file backs."""
        return self._memory_bytes(lambda sizes: sizes["Pss_Anon"])

    def peak_memory_bytes(self) -> int:
        """Each process's largest resident set, with pages that it shares counted in proportion."""
        return self._memory_bytes(lambda sizes: sizes["Pss"] + sizes["VmHWM"] - sizes["VmRSS"])

    def error(self, problem: str) -> BenchmarkError:
        return BenchmarkError(f"{self.name} (process {self.pid}) {problem}")

    def _ending(self) -> str | None:
        return None if Path(f"/proc/{self.pid}").exists() else "was gone"

    def wait_until(
        self, goal: str, reached: Callable[[], bool], timeout: float = 120, interval: float = 0.05
    ) -> None:
        deadline = time.monotonic() + timeout
        while not reached():
            if ending := self._ending():
                raise self.error(f"{ending} before it could {goal}")
            if time.monotonic() > deadline:
                raise self.error(f"did not {goal} in {timeout:.0f} s")
            time.sleep(interval)


class Child(Process):
    """A process that the benchmark has started."""

    def __init__(self, name: str, child: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        super().__init__(name, child.pid)
        self._child = child
        self._log = log

    def error(self, problem: str) -> BenchmarkError:
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), LOG_TAIL_BYTES, max(0, size - LOG_TAIL_BYTES))
        output = tail.decode(errors="replace")
        return BenchmarkError(f"{self.name} {problem}. Its last output:\n{output}")

    def _ending(self) -> str | None:
        status = self._child.poll()
        return None if status is None else f"exited with status {status}"

    def wait_for_success(self) -> None:
        if status := self._child.wait():
            raise self.error(f"exited with status {status}")


@contextmanager
def running(name: str, command: Sequence[str], env: Mapping[str, str]) -> Iterator[Child]:
    with tempfile.TemporaryFile() as log:
        try:
            # In its own session, Ctrl-C does not reach it and programs stop in order.
            child = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise BenchmarkError(f"cannot start {name}: {error}") from error
        try:
            yield Child(name, child, log)
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
