"""`cutset schedules`: the schedules of a running service, their runs and their timelines."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from cutset.cli.commands.records.common import Group, Ids, ListOptions, Method, Resource, Search, State
from cutset.cli.options.connection import ServiceOptions, absolute_uri
from cutset.cli.options.job import parse_params
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import Columns, Level
from cutset.cli.output.console import say
from cutset.cli.output.named_values import AsJson
from cutset.cli.output.progress import progress_bar
from cutset.cli.output.result_warnings import print_warnings
from cutset.cli.output.tables import print_record, print_rows

if TYPE_CHECKING:
    from cutset.api.schedules import ScheduleRun, TimelineEntry
    from cutset.client import Client

SCALE_COLUMNS = ("resolution", "significant")
SCHEDULES = Resource(
    "schedules",
    "schedules.Schedule",
    ["id", "name", "cron", "time_zone", "method", "suspend", "next_run_at", "last_run.state"],
)
RUNS = Resource(
    "schedules",
    "schedules.ScheduleRun",
    [
        *("scheduled_at", "trigger", "state", "job", "batch", "communities", "modularity", "alignment.moved"),
        *SCALE_COLUMNS,
        "reason",
    ],
)
ScheduleId = Annotated[str, Argument(metavar="ID", help="The schedule's id or name.")]

schedules = SCHEDULES.commands("Run a job at set times. A schedule's name can stand for its id.")
SCHEDULES.add_action(schedules, "suspend", "Start no more timed runs.")
SCHEDULES.add_action(schedules, "resume", "Go on from the next fire time.")
SCHEDULES.add_action(schedules, "cancel", "Cancel the runs that have not ended. Later ones still start.")


@schedules.command()
@with_option_groups
def create(
    name: Annotated[str, Argument(help="A name for the schedule.")],
    cron: Annotated[str, Option(help="Such as '30 2 * * *' or @daily.")],
    time_zone: Annotated[str, Option(help="Such as Europe/Paris.")] = "UTC",
    graph: Annotated[str | None, Option(metavar="NAME", help="Run on the newest graph of this name.")] = None,
    source: Annotated[
        str | None,
        Option(metavar="URI", help="Or read this afresh for each run; it may hold *, {time} and {date}."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            metavar="URI", help="A .parquet, .csv or .xlsx file, or a folder; it may hold {time} and {date}."
        ),
    ] = None,
    column: Columns = None,
    method: Annotated[str | None, Option("--method", "-m", help="[default: auto]")] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="A parameter; repeatable.")
    ] = None,
    seed: int = 0,
    concurrency_policy: Annotated[
        str, Option(metavar="forbid|allow|replace", help="What to do if an earlier run has not ended.")
    ] = "forbid",
    starting_deadline_seconds: Annotated[
        float | None, Option(help="Skip a run that is later than this.")
    ] = None,
    keep_runs: Annotated[int | None, Option(help="Delete older runs.  [default: keep all]")] = None,
    warm_start: Annotated[
        bool, Option("--warm-start", help="Start from the latest result, so that fewer vertices move.")
    ] = False,
    notify: Annotated[
        str | None, Option(metavar="URL", help="A webhook that gets a message when a run ends.")
    ] = None,
    max_vertex_loss: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Fail a run whose graph has shrunk by more; 1 never does.  [default: 0.9]"
        ),
    ] = None,
    suspend: Annotated[bool, Option("--suspend", help="Create it suspended.")] = False,
    field: Annotated[
        list[str] | None,
        Option("--set", metavar="FIELD=VALUE", help="Any other field, such as timeout=600; repeatable."),
    ] = None,
    *,
    as_json: AsJson = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """Create a schedule. The reading options apply to --source."""
    from cutset.core.errors import ParameterError

    if reading.vertices is not None:
        raise ParameterError(
            "a schedule takes no table of vertices: upload the graph with it, and use --graph"
        )
    spec: dict[str, Any] = {
        "name": name,
        "cron": cron,
        "time_zone": time_zone,
        "graph": graph,
        "source": source and absolute_uri(source),
        "options": reading.resolve().model_dump(exclude_defaults=True, exclude={"group_by"}) or None,
        "group_by": reading.group_by or None,
        "output": output and absolute_uri(output),
        "output_columns": column or None,
        "method": method,
        "params": parse_params(param or ()),
        "seed": seed,
        "concurrency_policy": concurrency_policy,
        "starting_deadline_seconds": starting_deadline_seconds,
        "keep_runs": keep_runs,
        "max_vertex_loss": max_vertex_loss,
        "suspend": suspend,
        "warm_start": warm_start,
        "notify": notify,
    }
    body = {name: value for name, value in spec.items() if value is not None} | parse_params(field or ())
    with service.connect() as client:
        print_rows([SCHEDULES.call(client, "POST", json=body)], SCHEDULES.columns, as_json=as_json)


@schedules.command("set")
@with_option_groups
def set_fields(
    schedule: ScheduleId,
    fields: Annotated[
        list[str], Argument(metavar="FIELD=VALUE...", help="A value may be JSON; null unsets.")
    ],
    *,
    as_json: AsJson = False,
    service: ServiceOptions,
) -> None:
    """Change a schedule's fields, such as cron=@hourly keep_runs=48."""
    with service.connect() as client:
        print_record(SCHEDULES.call(client, "PATCH", schedule, json=parse_params(fields)), as_json=as_json)


@schedules.command("list")
@with_option_groups
def list_schedules(
    method: Method = None, search: Search = None, *, options: ListOptions, service: ServiceOptions
) -> None:
    """List schedules."""
    SCHEDULES.print_list(service, options, method=method, q=search)


@schedules.command()
@with_option_groups
def run(
    schedule: ScheduleId,
    first: Annotated[
        str | None,
        Option(
            "--from", "--date", metavar="DATE", help="Run it for the fire times of this past date, or time."
        ),
    ] = None,
    last: Annotated[
        str | None,
        Option("--to", metavar="DATE", help="And for those up to and including this one, in order."),
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Return when all have ended, with 1 if any failed.")] = False,
    *,
    as_json: AsJson = False,
    service: ServiceOptions,
) -> None:
    """Start a run now, or runs for past dates, even if the schedule is suspended."""
    from cutset.core.errors import ParameterError

    if first is None and last is not None:
        raise ParameterError("--to ends the range that --from starts, and there is none")
    with service.connect() as client:
        runs = [client.run_schedule(schedule)] if first is None else client.backfill(schedule, first, last)
        if wait:
            runs = _ended(client, schedule, runs)
    print_rows([run.model_dump() for run in runs], RUNS.columns, as_json=as_json)
    for run in runs:
        print_warnings(schedule if first is None else f"{schedule} at {run.scheduled_at}", run.warnings)
    # Retention deletes a past date's run this soon only if it succeeded.
    succeeded = ("succeeded",) if first is None else ("succeeded", "deleted")
    raise Exit(wait and any(run.state not in succeeded for run in runs))


def _ended(client: "Client", schedule: str, runs: list["ScheduleRun"]) -> list["ScheduleRun"]:
    ended: list[ScheduleRun] = []
    with progress_bar(schedule) as progress:
        for run in runs:
            if len(runs) == 1 and run.job is not None:
                client.wait(run.job, progress=progress)
            elif len(runs) == 1 and run.batch is not None:
                client.wait_for_batch(run.batch, progress=progress)
            else:
                progress("running past dates", len(ended) / len(runs))
            ended.append(client.wait_for_run(run))
    return ended


@schedules.command()
@with_option_groups
def follow(
    schedule: ScheduleId,
    stable_id: Annotated[int | None, Argument(min=0, help="The community's stable id.")] = None,
    vertex: Annotated[
        str | None, Option(metavar="ID", help="Or the community that has this vertex in the latest result.")
    ] = None,
    side: Annotated[Literal["row", "column"] | None, Option(help="Its side, in a bipartite graph.")] = None,
    group: Group = None,
    level: Level = 1,
    limit: Annotated[int, Option(min=0, help="The most runs to list, newest first. 0 lists all.")] = 25,
    *,
    as_json: AsJson = False,
    service: ServiceOptions,
) -> None:
    """Follow one community from run to run: its size, who moved, and its splits and merges."""
    from cutset.core.errors import ParameterError

    if (stable_id is None) == (vertex is None):
        raise ParameterError("give either a stable id or --vertex")
    with service.connect() as client:
        if stable_id is None:
            latest = client.schedule(schedule, group=group or None).latest_job
            found = (
                {} if latest is None else client.vertex(latest, vertex, side=side, level=level).model_dump()
            )
            if (stable_id := found.get("stable_id")) is None:
                raise ParameterError(f"the schedule {schedule!r} has no latest result with stable ids")
            say(f"{vertex} is in the community with the stable id {stable_id}.")
        entries = islice(
            client.timeline(schedule, stable_id, group=group or None, level=level), limit or None
        )
        rows = (entry.model_dump() | ({} if as_json else {"events": _events(entry)}) for entry in entries)
        figures = (f"figures.{name}" for name in ("community", "size", "conductance", "central"))
        columns = ["scheduled_at", *figures, "moved_in", "moved_out", *SCALE_COLUMNS, "events"]
        print_rows(rows, columns, as_json=as_json)


def _events(entry: "TimelineEntry") -> str | None:
    def ids(numbers: list[int]) -> str:
        return ", ".join(map(str, numbers))

    described = (
        f"{ids(event.before)} {event.kind} into {ids(event.after)}"
        if event.before and event.after
        else event.kind
        for event in entry.events
    )
    return "; ".join(described) or None


@schedules.command()
@with_option_groups
def history(
    schedule: ScheduleId, state: State = None, *, options: ListOptions, service: ServiceOptions
) -> None:
    """List what became of each fire time."""
    RUNS.print_list(service, options, schedule, "runs", state=state)


@schedules.command()
@with_option_groups
def delete(
    ids: Ids,
    cascade: Annotated[bool, Option("--cascade", help="Delete their jobs and imported graphs too.")] = False,
    *,
    service: ServiceOptions,
) -> None:
    """Delete schedules and their history. Their jobs and results stay."""
    SCHEDULES.delete(service, ids, cascade=cascade)
