"""Start and end a process of ours without the garbage collector's pauses."""

import atexit
import gc


def relax_collector() -> None:
    """Collect seldom, and not at exit: most of what the libraries create lives to the end."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
