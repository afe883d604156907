"""`cutset compile`: filling the cache of compiled kernels ahead of time."""

from cutset.cli.output.console import say


def compile_kernels() -> None:
    """Compile the kernels now, so that no job waits for that.

    It runs every reader and method on small graphs, on several cores. The kernels go into CUTSET_CACHE_DIR,
    by default the user's cache, which must stay writable.
    """
    from cutset.workers.cluster.kernel_warm_up import warm_all

    for name, seconds in warm_all():
        say(f"{name}: {seconds:.1f} s")
