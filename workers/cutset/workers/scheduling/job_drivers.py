"""Driving a job whose tasks are spread over the workers: one that fans out, or one that runs in shards."""

from functools import partial

from cutset.core.blocks.stages import GraphStages
from cutset.core.methods.method import Job
from cutset.core.methods.registry import find_method
from cutset.core.run import drive, partition_in_shards
from cutset.io.store.result_index import write_index
from cutset.workers.attempts import Finished, JobAttempt
from cutset.workers.errors import FileFailed, Interrupted
from cutset.workers.scheduling.executor import CheckpointingExecutor, ClusterExecutor
from cutset.workers.scheduling.resumable_stages import ResumableStages
from cutset.workers.storage.scratch import ScratchLost, StoredScratch
from cutset.workers.tasks.indexing import folder_of
from cutset.workers.tasks.jobs import (
    conclude_job,
    load_partition,
    open_partition,
    store_sharded_result,
)
from cutset.workers.tasks.outputs import add_to_dataset


def drive_fan_out(executor: CheckpointingExecutor, job: JobAttempt) -> Finished:
    """Drive the method from this thread, then have a worker score and store the result."""
    job.check_output()
    method, initial = find_method(job.method), load_partition(job.graph.store, job.initial)
    params, checkpoint = method.resolve(job.params), job.open_checkpoint()
    with executor:
        outcome = drive(method, Job(job.graph.size, params, job.seed, executor, initial, checkpoint))
        executor.tasks += checkpoint.reused_tasks
        executor.begin_storing()
        summary = executor.call(partial(conclude_job, job.without_initial(), outcome, executor.tasks))
    return Finished(summary, executor.reused_tasks + checkpoint.reused_tasks)


def drive_sharded(executor: ClusterExecutor, job: JobAttempt, worker_bytes: float | None) -> Finished:
    """Go from the stored graph to a stored result. This thread holds no array of vertices or edges."""
    job.check_output()
    method, store = find_method(job.method), job.graph.store
    params = method.resolve(job.params)
    initial = None if job.initial is None else partial(open_partition, store, job.initial)
    checkpoint = job.open_checkpoint()
    try:
        with executor:
            stages = ResumableStages(executor, checkpoint, job.graph, params.shard_count)
            found, summary = partition_in_shards(stages, method, params, job.seed, initial)
            executor.begin_storing()
            summary = stages.one(store_sharded_result, job.without_initial(), found, summary, worker_bytes)
            if job.writes_dataset:
                # These stages keep no checkpoint, or a later attempt would take the result for stored.
                scratch = StoredScratch(store, f"{job.checkpoints}/index-{job.number}")
                indexing = GraphStages(executor, scratch, job.graph, params.shard_count, prefix="index-")
                write_index(indexing, folder_of(job.result))
                executor.call(partial(add_to_dataset, job.without_partitions()))
            return Finished(summary, checkpoint.reused_tasks)
    except ScratchLost as error:
        # An earlier attempt that was given up for dead may have gone on, and removed files that it had used.
        checkpoint.forget()
        raise (Interrupted if checkpoint.reused_tasks else FileFailed)(str(error)) from None
