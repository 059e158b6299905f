"""One run holds a folder at a time.

The lock is the kernel's, so it ends with the process, however that ends. Where the file system has no such locks, or
keeps them to each node, it is a lease: a file that its holder rewrites, and that others take over once it stays still.
"""

import fcntl
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from dgrn.errors import InputError, RunError
from dgrn.runtime.waiting import Waiting

BEAT = 2.0  # seconds between a holder's writes
EXPIRY = 20  # so many of these missed end a lease
NODE_LOCAL = {"localflock", "nolock", "local_lock=flock", "local_lock=all"}  # mount options of Lustre and NFS


def _locks_stay_on_node(folder: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(mount.mountpoint)]
    innermost = sorted(mounts, key=lambda mount: len(mount.mountpoint))[-1:]
    return any(NODE_LOCAL & set(mount.opts.split(",")) for mount in innermost)


def _processes() -> str:
    """Names the set of processes that this one can see: one boot of one host, or a container on it."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + str(Path("/proc/self/ns/pid").readlink())
    return socket.gethostname()


def _in_use(folder: Path, where: str = "") -> InputError:
    return InputError(f"Another run{where} is using {folder}. Wait for it, or choose another folder.")


class _Lease:
    """Its file holds "host processes pid token beat". No clocks are compared, and reading it gets past NFS's cache."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path, self._ended = folder, folder / ".lease", threading.Event()
        self._holder = f"{socket.gethostname()} {_processes()} {os.getpid()} {uuid.uuid4().hex}"
        self._renewing = threading.Thread(target=self._renew, name="dgrn-lease", daemon=True)

    def _read(self) -> str | None:
        try:
            return self._path.read_text(errors="replace")
        except FileNotFoundError:
            return None

    def _write(self, mode: str, beat: int) -> None:
        with self._path.open(mode) as file:
            file.write(f"{self._holder} {beat:012d}\n")

    def _is_held(self) -> bool:
        return (self._read() or "").startswith(self._holder)

    def _outwait(self, found: str) -> None:
        """Return once the lease that read ``found`` is known to be over. Refuse if it is renewed."""
        _, processes, pid, *_ = [*found.split(), "", "", ""]
        if processes == _processes() and pid.isdecimal() and not psutil.pid_exists(int(pid)):
            return
        waiting = Waiting()
        while waiting.seconds < EXPIRY * BEAT and (now := self._read()) is not None:
            if now != found:
                raise _in_use(self.folder, f" (on {now.partition(' ')[0]})")
            waiting.say(f"a sign that the last run in {self.folder} still lives", f" of {EXPIRY * BEAT:.0f} s.")
            time.sleep(BEAT / 4)

    def take(self) -> None:
        if (found := self._read()) is not None:
            self._outwait(found)
            # Of several runs that found the same lease over, only one can make this folder.
            turn = self.folder / f".lease-{uuid.uuid5(uuid.NAMESPACE_OID, found).hex}"
            try:
                turn.mkdir()
            except FileExistsError:
                raise InputError(f"Another run is taking over {self.folder}. If none is, remove {turn}.") from None
            try:
                if self._read() == found:
                    self._path.unlink()
            finally:
                turn.rmdir()
        try:
            self._write("x", 0)
        except FileExistsError:
            raise _in_use(self.folder) from None
        self._renewing.start()

    def _renew(self) -> None:
        beat = 0
        while not self._ended.wait(BEAT):
            with suppress(OSError):  # a file server that is away for a moment
                if self._is_held():
                    self._write("r+", beat := beat + 1)

    def check(self) -> None:
        if not self._is_held():
            raise RunError(f"Another run took over {self.folder} while this one stood still. This one has stopped.")

    def close(self) -> None:
        self._ended.set()
        self._renewing.join()
        with suppress(OSError):
            if self._is_held():
                self._path.unlink()


class Lock:
    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, (folder / ".lock").open("a")
        self._lease: _Lease | None = None

    def take(self) -> None:
        """Refuse if another run has it."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.fstat(self._file.fileno()).st_nlink:  # removed by a run that was refused just now
                raise BlockingIOError
            enough = not _locks_stay_on_node(self.folder)
        except BlockingIOError:
            raise _in_use(self.folder) from None
        except OSError:
            enough = False
        if not enough or (self.folder / ".lease").exists():  # its holder's node may mount the folder otherwise
            (lease := _Lease(self.folder)).take()
            self._lease = lease

    def check(self) -> None:
        """Call before writing to the folder: a run that was suspended for long may have lost its lease."""
        if self._lease:
            self._lease.check()

    def release(self) -> None:
        """Leave nothing in the folder but the lock's own file."""
        if self._lease:
            self._lease.close()
            self._lease = None

    def close(self) -> None:
        self.release()
        self._file.close()
