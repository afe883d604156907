"""The loop that a user of igraph would write for a folder of edge lists: read, cluster and write each."""

import random
import sys
from pathlib import Path

import igraph


def main(graphs: Path, out: Path) -> None:
    random.seed(0)
    out.mkdir()
    for file in sorted(graphs.iterdir()):
        found = igraph.Graph.Read_Edgelist(str(file), directed=False).community_leiden("modularity")
        rows = (f"{vertex},{community}\n" for vertex, community in enumerate(found.membership))
        (out / f"{file.stem}.csv").write_text("vertex,community\n" + "".join(rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
