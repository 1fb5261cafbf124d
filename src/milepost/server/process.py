"""Settings of the interpreter and the allocator that suit a server."""

import ctypes
import gc
import platform
import sys
import threading
import time

import pyarrow as pa

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # see mallopt(3)
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_SECONDS = 2


def tune_memory() -> None:
    """Left alone, Arrow's pool and each thread's arena keep the most that they ever held: hundreds of MB in all."""
    pa.set_memory_pool(pa.system_memory_pool())
    if _GLIBC:
        for option, value in ((_MMAP_THRESHOLD, 4 << 20), (_TRIM_THRESHOLD, 16 << 20), (_ARENA_MAX, 2)):
            _GLIBC.mallopt(option, value)


def settle() -> None:
    """Once everything is loaded."""
    gc.collect()
    gc.freeze()  # or each full collection would walk all of Numba's objects, for about 100 ms
    gc.set_threshold(20_000)  # a change list is thousands of tuples, none of which is in a cycle
    sys.setswitchinterval(0.001)
    if _GLIBC:
        threading.Thread(target=_trim_forever, args=[_GLIBC], name="trim", daemon=True).start()


def _trim_forever(glibc: ctypes.CDLL) -> None:
    """Free blocks in the middle of an arena go back to the system only on request."""
    while True:
        glibc.malloc_trim(0)
        time.sleep(_TRIM_SECONDS)
