"""The networkx backend `cutset`: ``nx.community.louvain_communities(G, backend="cutset")``.

Every ``import networkx`` imports this module, so it must import nothing itself.
"""

FUNCTIONS = {
    "louvain_communities": ("communities", 9_000),
    "louvain_partitions": ("communities", 9_000),
    "leiden_communities": ("communities", 0),
    "leiden_partitions": ("communities", 0),
    "modularity": ("communities", 100_000),
    "girvan_newman": ("girvan_newman", 500),
    "kernighan_lin_bisection": ("kernighan_lin", 20_000),
    "algebraic_connectivity": ("spectral", 10_000),
    "fiedler_vector": ("spectral", 10_000),
    "spectral_bisection": ("spectral", 10_000),
}
"""Each function's module, and the fewest edges at which it takes a call that does not name the backend.

On fewer, networkx is done before the kernels would be loaded. It has no Leiden of its own. The choice depends
on the graph alone, and not on what is loaded or compiled, so that a seeded program repeats its answers.
"""


def backend_info() -> dict[str, object]:
    """Describe the backend, for networkx's configuration and its docstrings."""
    return {
        "backend_name": "cutset",
        "project": "cutset",
        "package": "cutset",
        "short_summary": "Compiled community detection and graph partitioning.",
        "functions": {name: {} for name in FUNCTIONS},
    }
