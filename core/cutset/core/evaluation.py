"""Running methods on planted graphs, to see how well each recovers the groups as the mixing grows."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cutset.core.comparison import ami, fraction_correct, nmi
from cutset.core.errors import LimitError, ParameterError, Stopped
from cutset.core.executor import Progress, Stop, no_progress
from cutset.core.methods.registry import find_method
from cutset.core.planted import GraphModel
from cutset.core.run import partition
from cutset.core.runtime.compile_hooks import job_clock
from cutset.core.runtime.machine import usable_cores
from cutset.core.runtime.seeds import MAX_SEED

MAX_GRAPHS = 1_000_000

Score = Literal["fraction_correct", "ami"]
SCORE_TITLES: dict[Score, str] = {
    "fraction_correct": "Fraction correctly classified",
    "ami": "Adjusted mutual information",
}
Axis = Literal["z_out", "mixing"]


@dataclass(frozen=True)
class Contender:
    """A method of the registry, and the parameters to run it with."""

    method: str
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join(
            [self.method, *(f"{name}={str(value).lower()}" for name, value in self.params.items())]
        )


@dataclass(frozen=True)
class Point:
    """A point on a method's curve: its mean scores over the graphs drawn from one model."""

    method: str
    z_out: float
    graphs: int
    fraction_correct: float
    standard_error: float | None
    """The standard error of `fraction_correct`, or None if there was only one graph."""
    nmi: float
    communities: float
    seconds: float
    """The median time of a run. A mean would include the compiling of kernels in the first run."""
    mixing: float
    ami: float
    ami_standard_error: float | None

    def error_of(self, score: Score) -> float | None:
        return self.ami_standard_error if score == "ami" else self.standard_error


def evaluate(
    contenders: Sequence[Contender],
    models: Sequence[GraphModel],
    *,
    graphs: int = 20,
    seed: int = 0,
    threads: int | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> list[Point]:
    """Run every contender on the same `graphs` graphs of each model. Return a point per model and contender.

    Graph number i is `model.sample(seed + i)`, and each method runs on it with that seed.

    >>> evaluate([Contender("leiden")], [PlantedModel(z_out=z_out) for z_out in (6, 7, 8)])
    """
    for contender in contenders:
        find_method(contender.method).resolve(contender.params)
    if graphs < 1 or not 0 <= seed <= MAX_SEED - graphs:
        raise ParameterError(f"graphs must be at least 1, and the seed from 0 to {MAX_SEED - graphs}")
    if graphs * len(models) > MAX_GRAPHS:
        raise LimitError(f"an evaluation can have at most {MAX_GRAPHS:,} graphs in all")
    stop = Stop()
    scores = np.empty((len(models), len(contenders), graphs, 5))

    def run_graph(model: int, number: int) -> None:
        stop.check()
        graph, truth = models[model].sample(seed + number)
        for index, contender in enumerate(contenders):
            started = job_clock()
            options = {"seed": seed + number, "threads": 1, "force": force, "stop": stop, **contender.params}
            result = partition(graph, contender.method, **options)
            seconds = job_clock() - started
            agreement = (score(result.labels, truth) for score in (fraction_correct, ami, nmi))
            scores[model, index, number] = *agreement, result.summary.communities, seconds

    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        try:
            runs = [pool.submit(run_graph, *indices) for indices in np.ndindex(len(models), graphs)]
            for done, run in enumerate(as_completed(runs), 1):
                # One run's error stops the others, whose `Stopped` may arrive before it.
                if not isinstance(run.exception(), Stopped):
                    run.result()
                progress("evaluating", done / len(runs))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [
        _point(contender.name, model, contender_scores)
        for model, model_scores in zip(models, scores, strict=True)
        for contender, contender_scores in zip(contenders, model_scores, strict=True)
    ]


def _point(method: str, model: GraphModel, runs: np.ndarray) -> Point:
    """Summarise `runs`, whose rows hold the fraction correct, AMI, NMI, number of communities and seconds."""
    correct, mean_ami, mean_nmi, communities, _ = runs.mean(axis=0).tolist()
    return Point(
        method=method,
        z_out=model.z_out,
        graphs=len(runs),
        fraction_correct=correct,
        standard_error=_standard_error(runs[:, 0]),
        nmi=mean_nmi,
        communities=communities,
        seconds=float(np.median(runs[:, -1])),
        mixing=model.mixing,
        ami=mean_ami,
        ami_standard_error=_standard_error(runs[:, 1]),
    )


def _standard_error(values: np.ndarray) -> float | None:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
