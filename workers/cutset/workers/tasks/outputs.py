"""Writing results to the `output` that a user named: one file, or the partitions of a dataset."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from cutset.core.errors import CutsetError
from cutset.core.executor import Stop
from cutset.io import assignment_format, write_assignments
from cutset.io.store.result_index import ExplainedCommunities, ResultIndex
from cutset.io.store.stored_result import open_table
from cutset.io.write.assignments import BatchSource
from cutset.io.write.dataset import REQUESTS_AT_ONCE, DatasetWriter
from cutset.workers.attempts import DatasetOutput, ExternalUri, GroupResult, JobAttempt
from cutset.workers.errors import is_io_error
from cutset.workers.storage.references import StoredResult
from cutset.workers.storage.roots import under_roots
from cutset.workers.storage.store import Store, flush_filesystem, is_local, locate, writing
from cutset.workers.tasks.attempt_monitors import external_io, monitored

DATASET_BYTES = 2**27
"""The memory for writing a dataset: a few row groups of one large result, or of several small ones."""
_SMALL_VERTICES = 2**15


def write_file(job: JobAttempt, rows: BatchSource) -> None:
    assert job.output is not None
    with _allowed_url(job.name, job.output) as url, writing(url, job.graph.store.options_for(url)) as file:
        write_assignments(rows, file, format=assignment_format(job.output.uri))


def add_to_dataset(job: JobAttempt) -> None:
    """Write a result that has its index to the job's dataset, unless that is left to its batch."""
    assert job.output is not None
    # A column that does not exist is to fail the job, and not its batch.
    job.result.assignments().with_columns(job.output_columns)
    if not job.in_batch:
        alone = [GroupResult({}, job.job_id, job.result)]
        write_dataset(
            DatasetOutput(job.name, job.output, job.output_columns, job.output_run, alone), job.graph.store
        )


def write_dataset(dataset: DatasetOutput, store: Store) -> None:
    """Write results that have their indexes. It is safe to repeat."""
    with monitored(dataset.name) as monitor, _allowed_url(dataset.name, dataset.output) as url:
        filesystem, path = locate(url, store.options_for(url))
        keys, is_remote = list(dataset.results[0].key), not (is_local(url) and is_local(store.root))
        with DatasetWriter(path, keys, dataset.run, filesystem, flush_filesystem) as writer:
            add, together = partial(_add, writer, dataset, monitor.stop), []
            for group in dataset.results:
                # A small result on S3 is mostly waiting.
                if is_remote and not isinstance(group.result, str) and _is_small(group.result):
                    together.append(group)
                else:
                    add(group)
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                list(pool.map(add, together))
            monitor.stop.check()


def _is_small(result: StoredResult) -> bool:
    return result.graph.size.vertices <= _SMALL_VERTICES


def _add(writer: DatasetWriter, dataset: DatasetOutput, stop: Stop, group: GroupResult) -> None:
    stop.check()
    if isinstance(result := group.result, str):
        writer.add_failure(group.key, result, group.job_id)
        return
    stored = result.assignments()
    tables: dict[str, BatchSource] = {}
    if group.is_new:
        tables["assignments"] = stored.with_columns(dataset.columns)
        tables["communities"] = ExplainedCommunities(ResultIndex(*result.locate()))
        if "changes" in stored.tables:
            tables["changes"] = open_table(*result.locate(), "changes")
    writer.add(group.key, stored.summary, tables or None, group.job_id)


@contextmanager
def _allowed_url(attempt: str, output: ExternalUri) -> Iterator[str]:
    try:
        with external_io(attempt, output.uri):
            yield under_roots(output.uri, output.roots, setting="CUTSET_OUTPUT_ROOTS", private=output.private)
    except Exception as error:
        if not is_io_error(error):
            raise
        # The place is the user's choice, so it must not pause the queue as the service's storage would.
        raise CutsetError(f"cannot write the output {output.uri}: {error}") from error
