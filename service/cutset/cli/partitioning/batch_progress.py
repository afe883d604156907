"""Waiting for a batch's jobs on the service, while showing their progress."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cutset.cli.output.console import say
from cutset.cli.output.progress import COMPILATION_NOTICE, progress_bar

if TYPE_CHECKING:
    from cutset.api.batches import Batch
    from cutset.api.common import Page
    from cutset.api.jobs import Job
    from cutset.client import Client
    from cutset.core.executor import Progress

JOBS_PER_PAGE = 128
POLL_SECONDS = 0.3


def ended_jobs(client: "Client", batch: "Batch", subject: str) -> Iterator[list["Job"]]:
    """Yield a batch's jobs in order, a page at a time as they end, so that fetching overlaps the work."""
    from cutset.api.jobs import ACTIVE
    from cutset.core.errors import CutsetError

    watcher = _BatchWatcher(client, batch)
    token = None
    for start in range(0, batch.jobs, JOBS_PER_PAGE):
        with progress_bar(subject) as progress:
            while watcher.ended < min(start + JOBS_PER_PAGE, batch.jobs):
                watcher.poll(progress)
            page = watcher.jobs(order="oldest", page_size=JOBS_PER_PAGE, page_token=token)
            while active := [job for job in page.items if job.state in ACTIVE]:
                while client.job(active[-1].id, wait=POLL_SECONDS).state in ACTIVE:
                    watcher.poll(progress)
                page = watcher.jobs(order="oldest", page_size=JOBS_PER_PAGE, page_token=token)
        if len(page.items) < min(JOBS_PER_PAGE, batch.jobs - start):
            raise CutsetError(f"jobs of {batch.id} were deleted before their results were fetched")
        token = page.next_page_token
        yield page.items


class _BatchWatcher:
    def __init__(self, client: "Client", batch: "Batch") -> None:
        self.ended = 0
        self._client = client
        self._batch = batch
        self._compilation_announced = False

    def jobs(self, **filters: Any) -> "Page[Job]":
        from cutset.api.common import Page
        from cutset.api.jobs import Job

        return self._client.call(Page[Job], "GET", "jobs", params={"batch": self._batch.id, **filters})

    def poll(self, progress: "Progress") -> None:
        """Wait a moment for the batch, and show how far it is."""
        batch = self._client.batch(self._batch.id, wait=POLL_SECONDS)
        before, self.ended = self.ended, self._batch.jobs - round((1 - batch.done) * batch.jobs)
        if batch.jobs > 1:
            counts = (f"{count:,} {state}" for state, count in batch.counts.items() if count)
            progress(", ".join(counts), batch.done)
        if self.ended > before:
            return
        for job in self.jobs(state="running" if batch.counts["running"] else "queued", page_size=1).items:
            if job.progress is not None and job.progress.compiling and not self._compilation_announced:
                say(COMPILATION_NOTICE)
                self._compilation_announced = True
            if job.progress is not None and batch.jobs == 1:
                progress(job.progress.phase, job.progress.done)
