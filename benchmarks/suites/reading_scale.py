"""Whether reading stays linear in time and memory at ten times the size."""

from benchmarks.harness import Bench, duration, note, table
from benchmarks.suites.reading import measure_reading, write_edges


def run(bench: Bench) -> str:
    name = "lfr-1M" if bench.quick else "lfr-10M"
    rows, lines = bench.edges(name), []
    for ids in ("integer", "text"):
        for copies in (1, 10):
            path = bench.cache / f"{name}-{ids}{'-x10' * (copies > 1)}.txt"
            seconds, peak = measure_reading(bench, write_edges(path, rows, ids, copies=copies), ids)
            edges = copies * len(rows)
            lines.append(
                [ids, f"{edges:,}", duration(seconds), f"{1e9 * seconds / edges:.0f}", f"{peak / edges:.0f}"]
            )
            note(lines[-1])
        path.unlink()
    return f"""## Reading at ten times the size

One reading of {name} as text, and one of ten copies of it with their ids and rows mixed together.

{table(["Ids", "Edges", "Time", "Nanoseconds per edge", "Peak bytes per edge"], lines)}"""
