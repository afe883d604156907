"""/v1/jobs/{id}/result/communities/{community}/subgraph"""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from cutset.api.graphs import Graph, Parent, SubgraphSpec
from cutset.api.queries.communities import community_number
from cutset.core.results.levels import community_count
from cutset.core.results.summary import Summary
from cutset.io import ReadOptions
from cutset.service.backend import Backend
from cutset.service.http.dependencies import IdempotencyKey, UseBackend, Wait
from cutset.service.http.fingerprints import idempotent_request
from cutset.service.http.routes.graphs import get_graph
from cutset.service.http.routes.queries import Level
from cutset.service.records.graphs import create_graphs
from cutset.service.records.idempotency import create_once
from cutset.service.records.jobs import succeeded_job

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])


@router.post("/communities/{community}/subgraph", status_code=201)
async def create_subgraph(
    job_id: str,
    community: Annotated[str, Path(description="A community's number.")],
    response: Response,
    backend: UseBackend,
    spec: SubgraphSpec | None = None,
    level: Level = 1,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Graph:
    """Make a new graph of a community's vertices and the edges among them. A worker imports it."""
    spec = spec or SubgraphSpec.model_validate({})
    graph = await run_in_threadpool(_record, backend, job_id, community, level, spec, idempotency_key)
    response.headers["Location"] = f"/v1/graphs/{graph}"
    return await get_graph(graph, backend, wait)


def _record(
    backend: Backend, job_id: str, community: str, level: int, spec: SubgraphSpec, key: str | None
) -> str:
    suffix = "" if level == 1 else f" of level {level}"
    with backend.database.write() as connection:

        def create() -> list[str]:
            job = succeeded_job(connection, job_id)
            count = community_count(Summary.model_validate(job.summary), level)
            number = community_number(community, count, level)
            return create_graphs(
                connection,
                [Parent(job=job_id, community=number, level=level)],
                ReadOptions.checked(),
                name=spec.name or f"{job.graph_name[: 480 - len(suffix)]} community {number}{suffix}",
                labels=spec.labels,
                max_queue_length=backend.settings.max_queue_length,
            )

        idempotent = idempotent_request("subgraphs", key, job_id, community + suffix, spec)
        return create_once(connection, idempotent, create)[0]
