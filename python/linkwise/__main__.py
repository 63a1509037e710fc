"""The `linkwise` command."""

import os
import platform
import signal
import sys

from . import _native

# The number of the cap in glibc's malloc.h.
_M_ARENA_MAX = -8
# Arenas then take at most a sixteenth of the limit.
_LIMIT_PER_ARENA = 1 << 30


def _cap_arenas() -> None:
    """glibc reserves 64 MiB of address space, an arena, for each thread. Under `ulimit -v` that can leave no room."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if limit != resource.RLIM_INFINITY and platform.libc_ver()[0] == "glibc":
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1 + limit // _LIMIT_PER_ARENA)


def main() -> int:
    _cap_arenas()
    # Python's handler would put Ctrl-C off until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
