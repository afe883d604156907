"""Every method of the registry on the planted benchmark."""

from benchmarks.harness import Bench, duration, note, table
from cutset.core.evaluation import Contender, evaluate
from cutset.core.methods.registry import METHODS
from cutset.core.planted import PlantedModel

Z_OUT = (6, 7, 8)


def run(bench: Bench) -> str:
    graphs = 3 if bench.quick else 100
    models = [PlantedModel(z_out=z_out) for z_out in Z_OUT]
    rows = []
    for method in METHODS.values():
        if "undirected" not in method.takes:
            continue
        note("planted", method.name)
        points = evaluate([Contender(method.name)], models, graphs=graphs, threads=1)
        cells = [f"{point.fraction_correct:.3f} ± {point.standard_error:.3f}" for point in points]
        rows.append(
            [f"`{method.name}`", *cells, duration(sum(point.seconds for point in points) / len(points))]
        )
    return f"""## The planted benchmark

128 vertices in four groups, with mean degree 16, of which z_out edges leave the group. Each cell is the
fraction correctly classified, as the mean and its standard error over {graphs} graphs. Every method has its
defaults, so none is told the number of groups.

{table(["Method", *(f"z_out = {z_out}" for z_out in Z_OUT), "Time a graph"], rows)}"""
