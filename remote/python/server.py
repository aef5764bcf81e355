"""The preloaded interpreter of one session, which forks a process for each call.

It is only a cache. It never reads a call and no job waits for it, so it may die at any moment. A job's
shell (`call.sh`) reaches it through three pipes, which it opens as /proc/PID/fd/N, with no fork:

  LOCK     holds one line while the server is idle. The shell that reads that line may use the other two.
  REQUEST  takes the shell's pid, and later the call.
  REPLY    gives the fork's pid, and later its exit code.

The last two go to the fork, and the server makes new ones for the next call.
"""

import contextlib
import gc
import importlib
import os
import select
import signal
import site
import sys
import time
from typing import Callable, List, Optional, Tuple

LOCK, REQUEST, REPLY = 20, 21, 22
# Where the job's shell keeps its stdout and stderr.
OUTPUT_COPIES = {1: 5, 2: 6}
TICK_SECONDS = 1
MAX_IDLE_TICKS = 600

# These take longer to import than most modules take to run, and importing them reads devnull of the host.
SLOW_IMPORTS = ["ansible.module_utils.urls", "ansible.module_utils.facts.default_collectors"]

Runner = Callable[[bytes], int]


def start_server(server_file: str, login: str, run: Runner) -> None:
    """Forks a server that runs until the session's shell, whose pid is `login`, exits."""
    try:
        first = os.fork()
    except OSError:
        return
    if first:
        os.waitpid(first, 0)
        return
    try:
        # Outside the job's session and with none of its pipes, it is neither stopped with it nor waited for.
        os.setsid()
        if os.fork() == 0:
            devnull = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(devnull, descriptor)
            os.closerange(3, LOCK)
            Server(server_file, login, run).serve()
    finally:
        os._exit(0)


class Server:
    def __init__(self, server_file: str, login: str, run: Runner) -> None:
        self.file = server_file
        self.login = (login, read_process_identity(login))
        self.run = run
        self.libraries = read_library_stamps()
        self.address = f"{read_process_identity(str(os.getpid()))} {sys.executable}\n"
        self.lock_writer = create_pipe_at(LOCK, keep="read")
        # A fork reports here, as one byte each, which of SLOW_IMPORTS its call needed.
        self.import_reader, self.import_writer = os.pipe()
        self.imports_needed = b""

    def serve(self) -> None:
        signal.signal(signal.SIGCHLD, reap_children)
        request_writer = self.release_lock()
        with open(os.open(self.file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(self.address)
        # An earlier step may have installed a library that this process has already failed to import.
        while self.await_request() and read_library_stamps() == self.libraries:
            if os.fork() == 0:
                for descriptor in (LOCK, self.lock_writer, request_writer, self.import_reader):
                    os.close(descriptor)
                handle_request(self.run, self.import_writer)
            os.close(request_writer)
            request_writer = self.release_lock()
        if self.is_registered():
            os.unlink(self.file)

    def release_lock(self) -> int:
        os.close(create_pipe_at(REPLY, keep="write"))
        request_writer = create_pipe_at(REQUEST, keep="read")
        os.write(self.lock_writer, b"\n")
        return request_writer

    def await_request(self) -> bool:
        was_locked = False
        for _ in range(MAX_IDLE_TICKS):
            ready = select.select([REQUEST, self.import_reader], [], [], TICK_SECONDS)[0]
            if self.import_reader in ready:
                self.import_recurring_modules()
                continue
            if ready:
                return True
            # A shell that was killed while it held the lock would block the others indefinitely.
            is_locked = not select.select([LOCK], [], [], 0)[0]
            pid, identity = self.login
            if (
                (is_locked and was_locked)
                or read_process_identity(pid) != identity
                or not self.is_registered()
            ):
                return False
            was_locked = is_locked
        return False

    def import_recurring_modules(self) -> None:
        """Imports a module once two calls have used it. Doing so after one would double its cost."""
        self.imports_needed += os.read(self.import_reader, 64)
        for number, name in enumerate(SLOW_IMPORTS):
            if self.imports_needed.count(number) > 1:
                importlib.import_module(name)
        freeze_heap()

    def is_registered(self) -> bool:
        """False once another server has replaced this one, or the cache has been removed."""
        with contextlib.suppress(OSError), open(self.file) as file:
            return file.read() == self.address
        return False


def handle_request(run: Runner, import_writer: int) -> None:
    """Runs in the fork: adopts the stdout and stderr of the job's shell, and runs its call."""
    pid = os.getpid()
    code = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        time.tzset()
        with open(REQUEST, "rb") as request:
            shell = int(request.readline())
            for descriptor, copy in OUTPUT_COPIES.items():
                output = os.open(f"/proc/{shell}/fd/{copy}", os.O_WRONLY | os.O_APPEND)
                os.dup2(output, descriptor)
                os.close(output)
            os.write(REPLY, b"%d\n" % pid)
            call = request.read()
        if call:
            loaded = set(sys.modules)
            code = run(call)
            # A module that forks a daemon comes through here twice.
            if os.getpid() == pid:
                os.write(REPLY, b"%d\n" % (code % 256))
                imported = set(sys.modules) - loaded
                os.write(import_writer, bytes(n for n, name in enumerate(SLOW_IMPORTS) if name in imported))
    finally:
        os._exit(code % 256)


def freeze_heap() -> None:
    """Excludes loaded objects from garbage collection, which would make each fork copy all of their pages."""
    if sys.version_info >= (3, 7):
        gc.freeze()


def reap_children(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def create_pipe_at(descriptor: int, keep: str) -> int:
    """Makes a pipe with one end at a descriptor that the shell knows, and returns the other end."""
    reader, writer = os.pipe()
    known, other = (reader, writer) if keep == "read" else (writer, reader)
    os.dup2(known, descriptor, inheritable=False)
    os.close(known)
    return other


def read_process_identity(pid: str) -> Optional[str]:
    """PID:START, as in a job's log. None for a process that has ended."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        fields = file.read().rpartition(b") ")[2].split()
        return None if fields[0] == b"Z" else f"{pid}:{int(fields[19])}"
    return None


def read_library_stamps() -> List[Optional[Tuple[int, int]]]:
    """Changes when Python is upgraded, or a library is installed or removed."""

    def read_stamp(path: str) -> Optional[Tuple[int, int]]:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            return status.st_ino, status.st_mtime_ns
        return None

    sites = [*getattr(site, "getsitepackages", list)(), site.USER_SITE or ""]
    return [read_stamp(path) for path in [sys.executable, *sys.path, *sites]]
