"""Keeps one broken TLS connection from breaking others. Importing this module does it, so workers preload it.

With a recent OpenSSL, as in conda's Pythons, CPython leaves a dead socket's error in the thread's queue, and raises it
again for the next socket that has nothing to read (python/cpython#148594). A worker that leaves or a connection that
closes would then cut the scheduler off from its client.
"""

import ssl
from contextlib import suppress

from tornado.iostream import SSLIOStream

_SPARE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_close_fd = SSLIOStream.close_fd


def _close_and_clear(self: SSLIOStream) -> None:
    """Tornado closes a stream as soon as it fails."""
    with suppress(ssl.SSLError):
        _SPARE.set_ciphers("none such")  # the ssl module empties the queue when it refuses this
    _close_fd(self)


SSLIOStream.close_fd = _close_and_clear  # type: ignore[method-assign, assignment]
