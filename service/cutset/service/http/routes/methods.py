"""/v1/methods and /v1/estimates"""

from math import inf
from typing import Any

from fastapi import APIRouter

from cutset.api.common import Page
from cutset.api.errors import NotFound
from cutset.api.estimates import Estimate, EstimateSpec
from cutset.api.methods import MethodInfo
from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import estimate, fit_shards
from cutset.core.methods.method import Method
from cutset.core.methods.registry import METHODS, find_method
from cutset.service.admission import admit, plan_job
from cutset.service.http.dependencies import UseBackend
from cutset.service.records.graphs import graph_size, ready_graph
from cutset.workers.facade import usable_bytes

router = APIRouter(tags=["methods"])


@router.get("/methods")
def list_methods() -> Page[MethodInfo]:
    return Page(items=[_describe(method) for method in METHODS.values()])


@router.get("/methods/{name}")
def get_method(name: str) -> MethodInfo:
    try:
        return _describe(find_method(name))
    except ParameterError as error:
        raise NotFound(str(error)) from None


@router.post("/estimates")
def estimate_job(spec: EstimateSpec, backend: UseBackend) -> Estimate:
    """Predict a job's memory and time without queueing it."""
    plan = plan_job(spec)
    if isinstance(spec.graph, str):
        with backend.database.read() as connection:
            size = graph_size(ready_graph(connection, spec.graph))
    else:
        size = GraphSize(**spec.graph.model_dump())
    plan.method.check_graph(size, plan.params)
    available, refusal = backend.policy.memory_bytes, None
    try:
        admit(plan.method, plan.params, size, force=False, memory_bytes=available)
    except InputError as error:
        refusal = str(error)
    params = fit_shards(plan.method, size, plan.params, usable_bytes(available or inf))
    need = estimate(plan.method, size, params)
    return Estimate(
        method=plan.method.name,
        params=params.model_dump(mode="json"),
        memory_bytes=int(need.memory_bytes),
        seconds=need.seconds,
        available_bytes=None if available is None else int(usable_bytes(available)),
        fits=refusal is None,
        refusal=refusal,
    )


def _describe(method: Method[Any]) -> MethodInfo:
    return MethodInfo(
        name=method.name,
        description=method.description,
        takes=list(method.takes),
        takes_initial=method.takes_initial,
        takes_signed=method.takes_signed,
        params=method.params.model_json_schema(),
    )
