"""The parameters, estimates and registry entries of `fiedler`, `markov`, `adjacency` and `coclustering`."""

from math import log2
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from cutset.core.graph.graph import GraphSize
from cutset.core.graph.symmetrize import SYMMETRIZE_HELP, Symmetrize
from cutset.core.methods.bisection.params import bisection_fans_out, peeled_vertices
from cutset.core.methods.memory_bounds import lanczos_bytes
from cutset.core.methods.method import Estimate, Method, Number, Params, Parts

Threshold = Literal["sign", "median", "gap", "sweep"] | Annotated[float, Number]
Strategy = Literal["auto", "recursive", "sorted", "embedding"]
SymmetrizeOrNone = Annotated[
    Literal["add", "mutual", "none"],
    Field(description=f"{SYMMETRIZE_HELP} `none` takes the arcs as they are."),
]
Epsilon = Annotated[
    float | None,
    Field(
        ge=0,
        le=1e6,
        description="Adds this times the mean edge weight over n to every entry of the matrix. "
        "Unset, it is 1 for a directed chain that is not irreducible, and otherwise 0.",
    ),
    Number,
]

MAX_ESTIMATED_PARTS = 20
"""`embedding` looks for the eigenvalue gap among this many eigenvalues of each component."""


class EigenvectorParams(Params):
    """The options that the methods share. A None that depends only on other options is filled in."""

    k: Parts = None
    strategy: Strategy = Field(
        "auto",
        description="`recursive` solves again in each part, `sorted` cuts one sorted vector, and "
        "`embedding` runs k-means on several vectors. `auto` is `recursive`, but on directed arcs with "
        "`k` from 3 to 64 it also tries `embedding`, and keeps the higher modularity.",
    )
    split: Threshold | None = Field(
        None,
        description="Where to cut the vector: `sign`, `median`, `gap` (its largest jump), `sweep` (the "
        "highest modularity) or a number. Unset, it is `gap` for `sorted` and otherwise `sweep`.",
    )
    refine: bool | None = Field(
        None, description="Finish with Kernighan–Lin. Unset, it is on unless `split` is given."
    )
    tolerance: Annotated[float, Number] = Field(
        1e-6, ge=1e-12, le=0.1, description="The residual allowed, as a share of the eigenvalue."
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        unset = {name: value for name, value in cls._defaults(given).items() if given.get(name) is None}
        return given | unset

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        split = "gap" if given.get("strategy") == "sorted" else "sweep"
        return {"split": split, "refine": given.get("split") is None}


class FiedlerParams(EigenvectorParams):
    normalized: bool = Field(False, description="Solve L v = λ D v instead of L v = λ v.")
    symmetrize: SymmetrizeOrNone = "add"
    epsilon: Epsilon = None


class MarkovParams(EigenvectorParams):
    symmetrize: SymmetrizeOrNone = "none"
    epsilon: Epsilon = None


class AdjacencyParams(EigenvectorParams):
    which: Literal["second-largest", "second-smallest", "smallest"] = Field(
        "second-largest",
        description="The eigenvalue. The small ones find groups that avoid themselves, so with them "
        "`k` defaults to 2, `split` to `sign` and `refine` to false.",
    )
    symmetrize: Symmetrize = "add"

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("which", "second-largest") == "second-largest":
            return super()._defaults(given)
        return {"k": 2, "split": "sign", "refine": False}


def strategies_of(size: GraphSize, params: EigenvectorParams) -> list[str]:
    """Return the strategies to run.

    On directed arcs `auto` also tries `embedding`, since one real vector shows only half of a complex mode.
    """
    if params.strategy != "auto":
        return [params.strategy]
    both = _takes_arcs(size, params) and params.split == "sweep" and 3 <= (params.k or 0) <= 64
    return ["recursive", "embedding"] if both else ["recursive"]


def _takes_arcs(size: GraphSize, params: EigenvectorParams) -> bool:
    return size.kind == "directed" and getattr(params, "symmetrize", None) == "none"


def _estimate(size: GraphSize, params: EigenvectorParams) -> Estimate:
    order, arcs = size.vertices, _takes_arcs(size, params)
    solve = 6e-7 * size.edges + 2e-6 * order
    if arcs and isinstance(params, FiedlerParams) and not params.normalized:
        # Hubs stretch the spectrum, and no preconditioner makes up for it.
        solve *= 8
    parts = params.k or min(order, 128)
    memory = (110 if size.kind == "directed" else 50) * size.edges + 300 * order + lanczos_bytes(size)
    # Around a hub, multigrid may stall, and is then held beside the solvers that take over.
    memory += 400 * (size.largest_degree or 0)
    seconds = 4e-7 * size.edges * bool(params.refine)
    for strategy in strategies_of(size, params):
        if strategy == "recursive":
            # A threshold that ignores balance may split off small groups, each at the cost of a solve.
            levels = max(log2(parts), 1) * (1 if params.split in ("sweep", "median") else 6)
            seconds += solve * min(levels, parts - 1)
            seconds += 4e-4 * (params.k or 0) + 1.3e-7 * peeled_vertices(size, params.k)
        elif strategy == "sorted":
            seconds += 2 * solve
        else:
            vectors = params.k or min(order, MAX_ESTIMATED_PARTS)
            seconds += solve * (vectors - 1) + 1e-7 * order * vectors**2
            memory += (72 if arcs else 40) * order * vectors
    return Estimate(memory, seconds)


def _fans_out(size: GraphSize, params: EigenvectorParams) -> bool:
    return "recursive" in strategies_of(size, params) and bisection_fans_out(size, params.k)


_DRIVERS = "cutset.core.methods.eigenvector.drivers"

METHODS: tuple[Method[Any], ...] = (
    Method(
        "fiedler",
        "Cuts by the Laplacian's second eigenvector: the classical choice for meshes.",
        FiedlerParams,
        f"{_DRIVERS}:fiedler",
        _estimate,
        _fans_out,
    ),
    Method(
        "markov",
        "Cuts by the slowest mode of a random walk, which follows a directed graph's arcs as they are.",
        MarkovParams,
        f"{_DRIVERS}:markov",
        _estimate,
        _fans_out,
    ),
    Method(
        "adjacency",
        "Cuts by an eigenvector of the adjacency matrix; it can also find groups that avoid themselves.",
        AdjacencyParams,
        f"{_DRIVERS}:adjacency",
        _estimate,
        _fans_out,
    ),
    Method(
        "coclustering",
        "Groups a table's rows and columns together, by the singular vectors of the degree-scaled table.",
        EigenvectorParams,
        f"{_DRIVERS}:coclustering",
        _estimate,
        _fans_out,
        takes=("bipartite",),
    ),
)
