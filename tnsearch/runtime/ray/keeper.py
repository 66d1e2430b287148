"""Leads the process session in which Ray runs, and ends its processes however the search ends.

It runs as a script, without importing tnsearch: `keeper.py PARENT FOLDER FD COMMAND...`.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

_SET_CHILD_SUBREAPER = 36  # from linux/prctl.h
_KILL_TIMEOUT = 5.0  # seconds; a process stuck in the kernel must not hold up the caller


def clear(session: int, folder: str) -> None:
    """Kill the other processes of a session, then remove its folder.

    Ray holds nothing worth a graceful shutdown, which takes over a second. Its workers have
    process groups of their own, but stay in the session.
    """
    deadline = time.monotonic() + _KILL_TIMEOUT
    while _kill_members(session) and time.monotonic() < deadline:
        time.sleep(0.005)
    shutil.rmtree(folder, ignore_errors=True)


def _kill_members(session: int) -> bool:
    """Returns whether any was still alive."""
    alive = False
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid not in (0, os.getpid()) and os.getsid(pid) == session:
                alive |= psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
                os.kill(pid, signal.SIGKILL)
    return alive


def _keep(parent: str, folder: str, channel: str, *command: str) -> None:
    """Run the command until it ends, the parent ends or SIGTERM comes."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sys.platform == "linux":  # adopt orphans: a container's first process may never reap them
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        broker = subprocess.Popen(command, pass_fds=[int(channel)])
        os.close(int(channel))
        while os.getppid() == int(parent) and broker.poll() is None:
            time.sleep(0.1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        clear(os.getpid(), folder)
        signal.alarm(2)  # in case a child has left the session
        with suppress(ChildProcessError):
            while True:
                os.wait()


if __name__ == "__main__":
    _keep(*sys.argv[1:])
