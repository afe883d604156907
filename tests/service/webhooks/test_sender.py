"""Delivery to receivers that answer, fail, redirect and stall."""

import logging
import socket
from datetime import datetime, timedelta

import pytest
from standardwebhooks import WebhookVerificationError

from cutset.service.operations.janitor import Janitor
from cutset.service.records.common import now
from cutset.service.records.tables import webhook_secrets, webhooks
from cutset.service.webhooks import attempts, outbox, sender
from tests.harness import only_on, until
from tests.receiver import Receiver

on_sqlite = only_on("sqlite-disk")


def stall(handler):
    handler.server.closed.wait()


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
    while not handler.server.closed.wait(0.02):
        handler.wfile.write(b"x")


def endless_body(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while not handler.server.closed.is_set():
        handler.wfile.write(b"x" * 2**16)


def echo(handler):
    handler.wfile.write(handler.raw_requestline + b"\r\n")


def seconds_until_next(webhook):
    return (datetime.fromisoformat(webhook["next_attempt_at"]) - now()).total_seconds()


def test_a_message_is_signed_and_sent_again_by_any_replica_until_it_is_taken(
    open_replica, receiver, monkeypatch
):
    monkeypatch.setattr(attempts, "PAUSES", (100, 200))
    first, second = open_replica(), open_replica()
    message = first.cancelled_job(url := receiver.new_url(500, (429, {"Retry-After": "900"})))
    failed = first.send(message)
    assert (failed["state"], failed["error"]) == (
        "pending",
        "the receiver answered 500 Internal Server Error",
    )
    assert 50 < seconds_until_next(failed) <= 110 and second.send(message) == failed
    second.let_time_pass()
    assert 800 < seconds_until_next(second.send(message)) <= 900
    first.let_time_pass()
    done = first.send(message)
    assert (done["state"], done["attempts"], done["error"]) == ("delivered", 3, None)
    secret = second.post("webhooks/secret", url=url)["secret"]
    requests = [
        (request.headers["webhook-id"], request.verified(secret)) for request in receiver.received[url]
    ]
    assert requests == [(message, done["message"])] * 3


def test_the_claim_of_a_replica_that_died_runs_out_and_its_late_failure_changes_nothing(replica, receiver):
    message = replica.cancelled_job(url := receiver.new_url())
    with replica.database.write() as connection:
        (claimed,) = outbox.claim_webhooks(connection, [message], 600)
        assert outbox.claim_webhooks(connection, [message], 600) == []
    assert replica.send(message)["state"] == "pending" and receiver.received[url] == []
    replica.let_time_pass()
    delivered = replica.send(message)
    with replica.database.write() as connection:
        outbox.record_outcome(connection, claimed, outbox.Outcome("it was too late", 1))
    assert delivered["state"] == "delivered" and replica.webhooks() == [delivered]


@on_sqlite
def test_a_message_is_given_up_can_be_sent_by_hand_and_is_deleted_in_the_end(replica, receiver):
    assert timedelta(days=3) < timedelta(seconds=sum(attempts.PAUSES) * 1.1) < timedelta(days=4)
    message = replica.cancelled_job(url := receiver.new_url(*[503] * 14))
    while replica.send(message)["state"] == "pending":
        replica.let_time_pass()
    assert len(receiver.received[url]) == 14 and replica.webhooks(state="failed")[0]["id"] == message
    replica.post(f"webhooks/{message}/retry")
    assert replica.send(message)["state"] == "delivered"
    gone = replica.cancelled_job(receiver.new_url(410))
    assert replica.send(gone)["state"] == "failed"
    pending = replica.cancelled_job(url)
    replica.execute(webhooks.update().where(webhooks.c.id == gone).values(finished_at=now() - timedelta(31)))
    Janitor(replica.backend).step()
    assert [webhook["id"] for webhook in replica.webhooks()] == [message, pending]


@on_sqlite
def test_odd_answers_are_bounded_and_explained_without_the_secret_path(open_replica, monkeypatch, caplog):
    monkeypatch.setattr(attempts, "PAUSES", (600,))
    caplog.set_level(logging.DEBUG, "cutset")
    with Receiver() as receiver, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unheard.getsockname()[1]}/hooks"
        replica, elsewhere = open_replica(notify_roots=[receiver.root, dead]), receiver.new_url()
        # Loopback is reached directly, whatever proxy is set.
        monkeypatch.setenv("http_proxy", dead)
        monkeypatch.setenv("no_proxy", "")
        errors = {
            receiver.new_url(endless_body): None,
            receiver.new_url((307, {"Location": elsewhere})): "redirects are not followed",
            receiver.new_url((503, {"Retry-After": "soon"})): "503 Service Unavailable",
            receiver.new_url(echo): "no valid answer",
            f"{dead}/{'a' * 32}": "cannot connect",
        }
        for url, cause in errors.items():
            error = replica.send(replica.cancelled_job(url))["error"]
            assert error is None if cause is None else cause in error
        monkeypatch.setattr(attempts, "TIMEOUT_SECONDS", 0.2)
        assert (
            "did not answer in 0.2 s"
            in replica.send(replica.cancelled_job(receiver.new_url(trickle)))["error"]
        )
    assert receiver.received[elsewhere] == [] and "will be sent again" in caplog.text
    assert not any(url[-32:] in f"{replica.webhooks()} {caplog.text}" for url in errors)


@on_sqlite
def test_a_url_is_checked_again_when_it_is_sent(replica, open_replica, receiver):
    message = replica.cancelled_job(url := receiver.new_url())
    assert (
        "not under the roots" in open_replica(notify_roots=f"{receiver.origin}/other").send(message)["error"]
    )
    assert receiver.received[url] == []


@on_sqlite
def test_a_receiver_that_stalls_holds_up_neither_another_nor_the_shutdown(open_replica, monkeypatch):
    monkeypatch.setattr(sender, "STOPPING_SECONDS", 0)
    with Receiver() as receiver:
        replica = open_replica(notify_roots=receiver.root)
        graph, slow, quick = replica.graph(), receiver.new_url(*[stall] * 6), receiver.new_url()
        for url in (*[slow] * 6, quick):
            replica.cancelled_job(url, graph)
        replica.sender.start()
        until(lambda: replica.webhooks(state="delivered"))
        receiver.wait(slow, 4)
        replica.sender.stop()
        left = replica.webhooks(state="pending")
    assert [webhook["attempts"] for webhook in left] == [1, 1, 1, 1, 0, 0]
    assert "the service stopped" in left[0]["error"] and max(map(seconds_until_next, left)) <= 0


@on_sqlite
def test_each_origin_has_its_own_secret_and_an_old_one_signs_for_a_while(open_replica, receiver):
    with Receiver() as other:
        replica, url = open_replica(notify_roots=[receiver.root, other.root]), receiver.new_url()
        old, same, foreign = (
            replica.post("webhooks/secret", url=one)["secret"] for one in (url, receiver.root, other.root)
        )
    new = replica.post("webhooks/secret", url=url, rotate=True)["secret"]
    assert old == same != new == replica.post("webhooks/secret", url=url)["secret"]
    replica.send(replica.cancelled_job(url))
    replica.execute(webhook_secrets.update().where(webhook_secrets.c.secret == old).values(expires_at=now()))
    replica.send(replica.cancelled_job(url))
    during, after = receiver.received[url]
    assert during.verified(old) == during.verified(new) and after.verified(new)
    for request, secret in ((during, foreign), (after, old)):
        with pytest.raises(WebhookVerificationError):
            request.verified(secret)
