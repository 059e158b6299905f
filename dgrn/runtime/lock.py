"""One run holds a folder at a time. The lock is the kernel's, so it ends with the process, however that ends."""

import fcntl
import os
from pathlib import Path

from dgrn.errors import InputError


class Lock:
    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, (folder / ".lock").open("a")

    def take(self) -> None:
        """Refuse if another run has it."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.fstat(self._file.fileno()).st_nlink:  # removed by a run that was refused just now
                raise BlockingIOError
        except BlockingIOError:
            raise InputError(f"Another run is using {self.folder}. Wait for it, or choose another folder.") from None
        except OSError as error:
            raise InputError(
                f"The file system of {self.folder} has no locks ({error.strerror}). Use another."
            ) from error

    def close(self) -> None:
        self._file.close()
