"""`cutset serve` and `cutset worker`: the long-running processes."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.commands.operations.system import refuse_windows
from cutset.cli.options.connection import ClusterOptions, absolute_uri
from cutset.cli.options.option_groups import with_option_groups


@with_option_groups
def serve(
    host: Annotated[
        str | None, Option(help="Any address but loopback needs a token.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, Option(help="0 picks a free one.  [default: 8000]")] = None,
    data: Annotated[Path | None, Option(help="Where records and files go.  [default: cutset-data]")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to join, in place of its own workers.")
    ] = None,
    source_roots: Annotated[
        list[str] | None,
        Option("--source-root", metavar="FOLDER", help="A folder or URL that sources may be in; repeatable."),
    ] = None,
    output_roots: Annotated[
        list[str] | None,
        Option("--output-root", metavar="FOLDER", help="One that outputs may be written in; repeatable."),
    ] = None,
    notify_roots: Annotated[
        list[str] | None,
        Option("--notify-root", metavar="URL", help="A URL that webhooks may go to or below; repeatable."),
    ] = None,
    *,
    cluster: ClusterOptions,
) -> None:
    """Run the service, with its own workers unless given a scheduler.

    Each option is also a CUTSET_* variable; docs/operations.md lists them all. When it is ready it prints
    its URL. SIGTERM lets running jobs finish for a while, and Ctrl-C does not. Either way, jobs that were
    running go on at the next start.
    """
    refuse_windows("serve")
    from cutset.service.server import Server
    from cutset.service.settings import Settings
    from cutset.workers.logs import start_logging

    given = {"source_roots": source_roots, "output_roots": output_roots}
    roots = {name: tuple(map(absolute_uri, uris)) for name, uris in given.items() if uris}
    if notify_roots:
        roots["notify_roots"] = tuple(notify_roots)
    settings = Settings.load(host=host, port=port, data=data, scheduler=scheduler, **roots, **asdict(cluster))
    start_logging()
    Server(settings, lambda url: print(f"Cutset is serving at {url}", flush=True)).serve_until_stopped()


@with_option_groups
def worker(
    address: Annotated[str, Argument(envvar="CUTSET_SCHEDULER", help="The scheduler, as tls://HOST:PORT.")],
    host: Annotated[
        str | None, Option(help="Where to listen.  [default: the interface that reaches the scheduler]")
    ] = None,
    scratch: Annotated[
        Path | None,
        Option(
            envvar="CUTSET_SCRATCH", help="A private folder for cached graphs.  [default: the user's cache]"
        ),
    ] = None,
    *,
    cluster: ClusterOptions,
) -> None:
    """Run workers for a service that uses an external Dask scheduler.

    They need no settings but these: each task says where its files are. They rejoin a scheduler that
    restarts, and on SIGTERM finish their tasks for up to CUTSET_DRAIN_SECONDS.
    """
    refuse_windows("worker")
    import asyncio

    from platformdirs import user_cache_path

    from cutset.core.runtime.machine import usable_cores, usable_memory
    from cutset.service.settings import Settings
    from cutset.workers.cluster.node import Node, run_node
    from cutset.workers.cluster.security import security_from_files
    from cutset.workers.logs import start_logging

    settings = Settings.load(**asdict(cluster))
    security = security_from_files(address, settings.tls_ca, settings.tls_cert, settings.tls_key)
    scratch = (scratch or user_cache_path("cutset") / "scratch").resolve()
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    processes, memory = settings.workers or usable_cores(), int(settings.worker_memory or usable_memory())
    start_logging()
    asyncio.run(run_node(Node(address, security, processes, memory, scratch, host, settings.drain_seconds)))
