"""`cutset schedules`"""

from typing import Annotated, Any

from typer import Argument, Option

from cutset.cli.connecting import ServiceOptions
from cutset.cli.figures import AsJson
from cutset.cli.job_options import parse_params
from cutset.cli.listing import print_record, print_rows
from cutset.cli.option_groups import with_option_groups
from cutset.cli.reading import ReadingOptions
from cutset.cli.records import Ids, ListOptions, Resource, State

SCHEDULES = Resource(
    "schedules",
    "schedule_models.Schedule",
    ["id", "name", "cron", "time_zone", "method", "suspend", "next_run_at", "last_run.state"],
)
RUNS = Resource(
    "schedules",
    "schedule_models.ScheduleRun",
    ["scheduled_at", "trigger", "fire_times", "state", "job", "reason"],
)
One = Annotated[str, Argument(metavar="ID", help="The schedule's id or name.")]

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
    source: Annotated[str | None, Option(metavar="URI", help="Or read this afresh for each run.")] = None,
    output: Annotated[
        str | None, Option(metavar="URI", help="A .parquet or .csv file; it may hold {time} and {date}.")
    ] = None,
    method: Annotated[str | None, Option("--method", "-m", help="[default: leiden]")] = None,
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
        "source": source,
        "options": reading.resolve().model_dump(exclude_defaults=True) or None,
        "output": output,
        "method": method,
        "params": parse_params(param or ()),
        "seed": seed,
        "concurrency_policy": concurrency_policy,
        "starting_deadline_seconds": starting_deadline_seconds,
        "keep_runs": keep_runs,
        "suspend": suspend,
    }
    body = {name: value for name, value in spec.items() if value is not None} | parse_params(field or ())
    with service.connect() as client:
        print_rows([SCHEDULES.call(client, "POST", json=body)], SCHEDULES.columns, as_json=as_json)


@schedules.command("set")
@with_option_groups
def set_fields(
    schedule: One,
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
def list_schedules(*, options: ListOptions, service: ServiceOptions) -> None:
    """List schedules."""
    SCHEDULES.print_list(service, options)


@schedules.command()
@with_option_groups
def run(schedule: One, *, as_json: AsJson = False, service: ServiceOptions) -> None:
    """Start a run now, even if the schedule is suspended."""
    with service.connect() as client:
        print_rows([RUNS.call(client, "POST", schedule, "run")], RUNS.columns, as_json=as_json)


@schedules.command()
@with_option_groups
def history(schedule: One, state: State = None, *, options: ListOptions, service: ServiceOptions) -> None:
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
