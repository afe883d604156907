"""Running GVE-Leiden (Sahu 2024), a C++ program that times itself and scores its own result."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.io import mmwrite

from cutset.core import Graph


def gve_leiden(graph: Graph, scratch: Path) -> tuple[float, float]:
    """Return the seconds and the modularity of the build that `GVE_LEIDEN` names, on an undirected graph."""
    weighted = graph.size.weighted
    with TemporaryDirectory(dir=scratch) as folder:
        file = Path(folder, "graph.mtx")
        mmwrite(file, graph.to_scipy(), field="real" if weighted else "pattern", symmetry="symmetric")
        command = [os.environ["GVE_LEIDEN"], file, "1", str(int(weighted))]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    milliseconds, modularity = re.findall(r"\{([\d.]+)ms,.* ([\d.]+) modularity.*leidenStatic", printed)[0]
    return float(milliseconds) / 1000, float(modularity)
