"""What a webhook says. It has the main figures and links to the rest, so it is small for any result."""

from html import escape
from textwrap import shorten
from typing import Any

from sqlalchemy import Connection

from cutset.api.schedules import ScheduleRun
from cutset.api.webhooks import Ending, Message
from cutset.service.records.batches import as_batch, batch_failure, find_batch
from cutset.service.records.common import AnyRow, now
from cutset.service.records.jobs import find_job, scale_figures
from cutset.service.settings import Settings

_FIGURES = ("vertices", "edges", "communities", "modularity", "alignment")
_TEXT_WIDTH = 1000


class Messages:
    """Writes the message for each kind of record.

    Links never come from a request's headers: a timed run has no request, and a sender can forge them.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.address = ""
        """Where this replica listens, once that is known, and if it is one address."""

    def of_job(self, job: AnyRow) -> Message:
        own = {"id": job.id, "name": job.graph_name, "state": job.state, "labels": job.labels}
        return _message("job", f"The job {job.id} on {job.graph_name}", own | self._job_fields(job))

    def of_batch(self, connection: Connection, batch: AnyRow) -> Message:
        own = {"id": batch.id, "name": batch.name, "state": batch.state, "labels": batch.labels}
        fields = own | self._batch_fields(connection, batch)
        return _message("batch", f"The batch {batch.name or batch.id}", fields)

    def of_run(self, connection: Connection, run: ScheduleRun, schedule: AnyRow) -> Message:
        fields = run.model_dump(include={"id", "state", "error_code", "schedule", "scheduled_at"})
        fields |= {"name": schedule.name, "labels": schedule.labels, "error": run.reason}
        fields["links"] = self._links("schedule", f"schedules/{schedule.id}")
        if run.state == "skipped":
            fields["figures"] = {"fire_times": run.fire_times}
        work = {} if run.job is None else self._job_fields(find_job(connection, run.job))
        if run.batch is not None:
            work = self._batch_fields(connection, find_batch(connection, run.batch))
        fields = {**work, **fields, "links": fields["links"] | work.get("links", {})}
        subject = f"The run of {schedule.name or schedule.id} for {run.scheduled_at:%Y-%m-%d %H:%M} UTC"
        return _message("run", subject, fields)

    def _job_fields(self, job: AnyRow) -> dict[str, Any]:
        summary, path = job.summary or {}, f"jobs/{job.id}"
        fields = {"job": job.id, "error": job.error, "error_code": job.error_code}
        fields["warnings"] = [*(job.warnings or []), *summary.get("warnings", [])]
        if job.state != "succeeded":
            return fields | {"links": self._links("job", path)}
        parts = {"result": "result", "assignments": "result/assignments", "communities": "result/communities"}
        figures = {name: summary.get(name) for name in _FIGURES} | scale_figures(summary)
        return fields | {"output": job.output, "figures": figures, "links": self._links("job", path, **parts)}

    def _batch_fields(self, connection: Connection, row: AnyRow) -> dict[str, Any]:
        batch = as_batch(connection, row)
        counts = {state: batch.counts[state] for state in ("succeeded", "failed", "cancelled")}
        links = self._links("batch", f"batches/{batch.id}", results="results", assignments="assignments")
        fields: dict[str, Any] = {
            "batch": batch.id,
            "figures": {"jobs": batch.jobs, **counts},
            "links": links,
        }
        fields["error"], fields["error_code"] = batch_failure(connection, row.id)
        if row.written_until is not None and row.error is None:
            fields["output"] = row.output
        return fields

    def _links(self, kind: str, path: str, **parts: str) -> dict[str, str]:
        """Return the links to a record's page, to the record, and to parts of it."""
        base = (self._settings.public_url or self.address + self._settings.path_prefix).rstrip("/")
        below = {name: f"{base}/v1/{path}/{part}" for name, part in parts.items()}
        return {"page": f"{base}/#/{path}", kind: f"{base}/v1/{path}", **below}


def _message(kind: str, subject: str, fields: dict[str, Any]) -> Message:
    ending = Ending.model_validate(fields)
    verb = ending.state if ending.state in ("succeeded", "failed") else f"was {ending.state}"
    counted = [name for name in ("vertices", "communities", "jobs") if ending.figures.get(name)]
    detail = ending.error or ", ".join(f"{name} {ending.figures[name]:,}" for name in counted)
    line = shorten(f"{subject} {verb}{detail and ': '}{detail}", _TEXT_WIDTH, placeholder=" …")
    # Slack would take <!channel> or <URL|words> in a name or an error for a mention or a link.
    text = f"{escape(line, quote=False)} {ending.links['page']}"
    return Message(type=f"{kind}.{ending.state}", timestamp=now(), text=text, data=ending)
