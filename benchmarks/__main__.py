"""Run benchmark suites, and write each one's tables between its markers in docs/benchmarks.md."""

import argparse
import os
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from benchmarks import suites

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("graphs", type=Path, help="the folder of public graphs")
    parser.add_argument("--suite", action="append", choices=names, help="run only this one; repeatable")
    parser.add_argument("--quick", action="store_true", help="small inputs and one seed; print only")
    parser.add_argument(
        "--cache", type=Path, default=ROOT / ".cache" / "benchmarks", help="for generated graphs"
    )
    arguments = parser.parse_args()
    # Set before NumPy loads, so that no side of a one-thread comparison gets more.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from benchmarks.harness import Bench

    arguments.cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.graphs, arguments.cache, arguments.quick)
    for name in arguments.suite or names:
        section = import_module(f"benchmarks.suites.{name}").run(bench)
        print(section, flush=True)
        if not arguments.quick:
            write_section(name, section)


def write_section(name: str, section: str) -> None:
    block = f"<!-- {name} -->\n{section.strip()}\n<!-- /{name} -->"
    page, found = re.subn(
        f"<!-- {name} -->.*<!-- /{name} -->", lambda _: block, PAGE.read_text(), flags=re.DOTALL
    )
    PAGE.write_text(page if found else f"{page}\n{block}\n")


if __name__ == "__main__":
    main()
