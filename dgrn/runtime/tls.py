"""Keeps one broken TLS connection from breaking others, in the processes where dgrn opens such connections.

With a recent OpenSSL, as in conda's Pythons, CPython leaves a dead socket's error in the thread's queue, and raises it
again for the next socket that has nothing to read (python/cpython#148594). A worker that leaves or a connection that
closes would then cut the scheduler off from its client.
"""

import ssl
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def isolate_errors() -> None:
    """From now on, a stream empties that queue as it closes, which Tornado has it do as soon as it fails."""
    from tornado.iostream import SSLIOStream

    spare, close_fd = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), SSLIOStream.close_fd

    def clear_and_close(self: SSLIOStream) -> None:
        with suppress(ssl.SSLError):
            spare.set_ciphers("none such")  # the ssl module empties the queue when it refuses this
        close_fd(self)

    SSLIOStream.close_fd = clear_and_close  # type: ignore[method-assign, assignment]


def dask_setup(worker: Any) -> None:
    """Dask calls this in a worker that preloads the module."""
    isolate_errors()
