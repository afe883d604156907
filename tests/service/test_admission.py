import pytest
from pydantic import ValidationError

from cutset.api.batches import BatchSpec
from cutset.api.jobs import JobSpec
from cutset.core import Graph, InputError, partition
from cutset.core.errors import LimitError, ParameterError
from cutset.core.methods.registry import METHODS
from cutset.service.admission import plan_batch, plan_job
from tests.support import BARBELL

MAPPING = {f"vertex {number}": number % 7 for number in range(2000)}


def plan(**spec):
    spec = BatchSpec(graphs=["g"], method="leiden", grid={"seed": list(range(400))}, **spec)
    return plan_batch(spec, max_batch_size=1000, max_batch_bytes=500_000)


def test_a_batch_counts_its_partitions_once_and_its_pins_and_labels_for_each_job():
    assert len({id(job.initial) for job in plan(params={"initial": MAPPING}, align_to=MAPPING)}) == 1
    for copied in ({"params": {"pins": MAPPING}}, {"labels": dict.fromkeys("abc", "x" * 500)}):
        with pytest.raises(LimitError, match="limit of 500,000 bytes"):
            plan(**copied)


def test_a_grid_of_thousands_of_keys_is_refused():
    grid = {f"key{number}": [1, 2] for number in range(20_000)}
    for fields in ({"grid": grid}, {"methods": [{"method": "leiden", "grid": grid}]}):
        with pytest.raises(ValidationError, match="at most 64"):
            BatchSpec(graphs=["g"], **fields)


@pytest.mark.parametrize("column", ["stable_id", "next_stable_id"])
def test_a_stable_id_past_64_bits_is_refused(column):
    lists = {"vertex": [0], "community": [0], column: [2**70]}
    for fields in ({"params": {"initial": lists}}, {"align_to": lists}):
        with pytest.raises(ParameterError, match=f"each {column} must be a whole number"):
            plan_job(JobSpec(graph="g", **fields))


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_huge_number_for_any_parameter_gives_a_result_or_a_refusal(method):
    graph = Graph.from_edges(BARBELL, bipartite=method.takes == ("bipartite",))
    for name in method.params.model_fields:
        for number in (2**31, 2**63 - 1, 2**70, 10**400):
            try:
                assert len(partition(graph, method.name, **{name: number}).labels) == graph.order
            except InputError as error:
                assert name in str(error) or "cannot be divided" in str(error)
