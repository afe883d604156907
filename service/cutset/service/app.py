"""Building the FastAPI app: its routes, its middleware and its background loops."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial

from fastapi import APIRouter, Depends, FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles

from cutset.service.auth import route as access
from cutset.service.auth.authentication import Authenticator, bearer
from cutset.service.backend import Backend
from cutset.service.batches.loop import BatchLoop
from cutset.service.dispatch.dispatcher import Dispatcher
from cutset.service.endings import record_endings
from cutset.service.http import monitoring, pages, problems
from cutset.service.http.dependencies import refuse_unknown_query, refuse_when_full
from cutset.service.http.etags import ResultETags
from cutset.service.http.latest_result import LatestResults
from cutset.service.http.path_prefix import PathPrefix
from cutset.service.http.request_checks import DOCS_ASSETS, RequestChecks
from cutset.service.http.routes import (
    batches,
    comparisons,
    dendrograms,
    exports,
    graphs,
    health,
    jobs,
    methods,
    plots,
    queries,
    results,
    schedules,
    subgraphs,
    timelines,
    webhooks,
)
from cutset.service.operations.janitor import Janitor
from cutset.service.schedules.loop import ScheduleLoop
from cutset.service.settings import Settings
from cutset.service.webhook_urls import check_roots
from cutset.service.webhooks.messages import Messages
from cutset.service.webhooks.sender import WebhookSender
from cutset.workers.facade import VERSION

VERSIONED_ROUTERS: list[APIRouter] = [
    graphs.router,
    jobs.router,
    results.router,
    exports.router,
    queries.router,
    subgraphs.router,
    plots.router,
    dendrograms.router,
    comparisons.router,
    batches.router,
    schedules.router,
    timelines.router,
    webhooks.router,
    methods.router,
    access.router,
]


def create_app(settings: Settings) -> FastAPI:
    """Open the database and the storage, and build the app. Its lifespan runs the cluster and the loops."""
    check_roots(settings.notify_roots)
    backend = Backend.open(settings)
    authenticator = Authenticator(settings, backend.database)
    authenticator.check_exposure()
    backend.prepare_to_serve()
    messages = Messages(settings)
    backend.database.last_steps.append(partial(record_endings, messages=messages))
    dispatcher = Dispatcher(backend)
    # They stop in reverse order, so messages are still sent while the dispatcher drains.
    loops = [WebhookSender(backend), dispatcher, Janitor(backend), ScheduleLoop(backend)]
    loops.append(BatchLoop(backend, dispatcher))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        stack = ExitStack()
        try:
            stack.callback(backend.close)
            await run_in_threadpool(backend.workers.start)
            for loop in loops:
                loop.start()
                stack.callback(loop.stop)
            yield
        finally:
            await run_in_threadpool(stack.close)

    app = FastAPI(
        title="Cutset",
        summary="Find communities in graphs and cut graphs into parts.",
        version=VERSION,
        lifespan=lifespan,
        # The pages serve the schema and the reference.
        openapi_url=None,
        generate_unique_id_function=lambda route: f"{route.tags[0] if route.tags else 'docs'}_{route.name}",
    )
    app.state.backend, app.state.dispatcher, app.state.messages = backend, dispatcher, messages
    app.add_middleware(ResultETags, backend=backend)
    app.add_middleware(LatestResults, backend=backend)
    app.add_middleware(RequestChecks, settings=settings, authenticator=authenticator)
    app.state.metrics = monitoring.Metrics(backend, dispatcher)
    app.add_middleware(monitoring.RequestObserver, metrics=app.state.metrics)
    app.state.storage_probe = health.StorageProbe(backend.store)
    app.add_middleware(PathPrefix, prefix=settings.path_prefix)
    problems.handle_errors(app)
    checks = [Depends(bearer), Depends(refuse_unknown_query), Depends(refuse_when_full)]
    for router in VERSIONED_ROUTERS:
        app.include_router(router, prefix="/v1", dependencies=checks, responses=problems.DOCUMENTED)
    app.include_router(health.router)
    app.include_router(monitoring.router, dependencies=[Depends(bearer)])
    app.include_router(pages.router)
    app.mount(DOCS_ASSETS, StaticFiles(packages=[("fastapi_offline", "static")]))
    return app
