"""`cutset compile`"""

from time import perf_counter

from cutset.cli.console import say


def compile_kernels() -> None:
    """Compile the kernels now, so that no job waits for that.

    It runs every reader and method on small graphs. The kernels go into CUTSET_CACHE_DIR, by default the
    user's cache, which must stay writable.
    """
    from cutset.workers.warming import exercises

    for name, exercise in exercises():
        started = perf_counter()
        exercise()
        say(f"{name}: {perf_counter() - started:.1f} s")
