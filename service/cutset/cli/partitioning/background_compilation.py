"""Shortening the first run: a second process compiles the kernels that `auto` and `leiden` reach last."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cutset.workers.cluster.process import collect_rarely, prepare_process


@contextmanager
def compiling_in_background() -> Iterator[None]:
    """Start the second process if a kernel has to be compiled, and end it with the block."""
    from cutset.core.runtime.compile_hooks import on_compilation

    processes: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        if not processes:
            # Whatever fails there fails again in this process, which reports it.
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__]
            processes.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    try:
        with on_compilation(start):
            yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def reach_late_kernels() -> None:
    import numpy as np

    from cutset.core import Graph
    from cutset.core.executor import Stop, no_progress
    from cutset.core.methods.auto.in_memory import MemoryInference
    from cutset.core.methods.auto.model.election import confidence_in
    from cutset.core.multilevel.threaded import ThreadedOptimiser
    from cutset.core.objectives.modularity import Modularity
    from cutset.core.primitives.components import split_components
    from cutset.core.primitives.contraction import contract
    from cutset.core.results.tally import tally
    from cutset.core.runtime.seeds import random_state

    graph, labels = Graph.from_edges([(0, 1), (1, 2), (2, 3)]), np.array([0, 0, 1, 1], np.uint32)
    contract(graph.network, labels, 2)
    tally(graph, labels)
    split_components(graph.network.indptr, graph.network.indices, labels)
    optimiser = ThreadedOptimiser(Modularity(), random_state(0), Stop())
    optimiser.leiden_cycle(graph.network, labels.copy())
    steps = MemoryInference(graph.network, graph.size.edges, 0, no_progress, optimiser)
    votes = steps.vote(labels, "fast")
    confidence_in(steps.elect(votes, labels, None)[0], votes, "fast", 1.0)
    steps.rate(labels, steps.contract(labels), 1.0)


if __name__ == "__main__":
    prepare_process()
    collect_rarely()
    reach_late_kernels()
