"""What killed writers and refused deletes leave behind."""

from contextlib import closing
from time import time

from cutset.service.backend import Backend
from cutset.service.operations.janitor import Janitor
from cutset.service.records.common import update_each
from cutset.service.records.tables import jobs
from cutset.service.settings import Settings
from cutset.workers.facade import Interrupted, Store, unfinished_files
from tests.harness import only_on
from tests.service.records.test_queue import SMALL, Stage


@only_on("postgresql-s3")
def test_only_abandoned_multipart_uploads_are_aborted(settings, monkeypatch):
    outputs = f"{settings['storage_url']}-out"
    with closing(Backend.open(Settings(**settings, output_roots=outputs))) as backend:
        stage, store, janitor = Stage(backend), backend.store, Janitor(backend)
        job = stage.job(stage.graph(SMALL))
        stage.write(update_each, jobs, [(job, {"output": f"{outputs}/ours.csv"})])
        stage.end(killed := stage.start(job), Interrupted("its worker left"))
        foreign = {f"{outputs}/theirs.csv", store.url("notes/theirs")}
        recent = {store.url(f"{stage.start(job).location}/a"), store.url(f"uploads/{int(time())}-{'0' * 20}")}
        recent.add(f"{outputs}/ours.csv")
        filesystem, _ = store.locate("")
        for url in (*foreign, *recent, store.url(f"{killed.location}/a")):
            filesystem.call_s3("create_multipart_upload", Bucket="cutset-test", Key=url.split("/", 3)[3])

        def left():
            janitor.step()
            return {
                file.url for root in (store.root, outputs) for file in unfinished_files(root, store.options)
            }

        assert left() == foreign | recent
        monkeypatch.setattr("cutset.service.operations.janitor.time", lambda: time() + 25 * 3600)
        assert left() == foreign


@only_on("sqlite-disk")
def test_a_delete_that_failed_is_tried_again_unless_the_files_are_in_use_again(settings, monkeypatch):
    def refuse(*_):
        raise PermissionError("Access Denied")

    name = f"results/job_{'0' * 20}.1"
    with closing(Backend.open(Settings(**settings))) as backend:
        stage = Stage(backend)
        retried = stage.start(stage.job(stage.graph(SMALL))).checkpoints
        for entry in (name, retried):
            backend.store.write(f"{entry}/file", b"1")
        with monkeypatch.context() as patch:
            patch.setattr(Store, "remove", refuse)
            backend.discard([name])
            Janitor(backend).step()
            backend.discard([retried])
        assert backend.store.entries("results") == [name]
        Janitor(backend).step()
        assert (backend.store.entries("results"), backend.store.entries("checkpoints")) == ([], [retried])
