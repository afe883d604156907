"""A service on PostgreSQL and S3 whose processes can be killed or frozen, and whose connections cut."""

import os
import signal
import socket
import struct
import time
from contextlib import suppress
from threading import Thread

import httpx
import psutil
from sqlalchemy import make_url

from tests.harness import until

SETTINGS = {"lease_seconds": 1, "frozen_seconds": 4, "stop_seconds": 4, "janitor_seconds": 120}
"""Shorter than the defaults, so that each fault is got over in seconds."""


class Link:
    """Forwards connections to a port on loopback, until it is cut."""

    def __init__(self, port):
        self._target, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._open, self._down_until = set(), 0
        Thread(target=self._accept, daemon=True).start()

    def cut(self, seconds):
        """Break every connection wherever it has got to, and take no new one for a while."""
        self._down_until = time.monotonic() + seconds
        for end in self._open.copy():
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut(0)

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._forward, args=[self._listener.accept()[0]], daemon=True).start()

    def _forward(self, near):
        with near, suppress(OSError):
            if time.monotonic() >= self._down_until:
                with socket.create_connection(("127.0.0.1", self._target)) as far:
                    self._open.add(near)
                    (back := Thread(target=_pump, args=[far, near], daemon=True)).start()
                    _pump(near, far)
                    back.join()
        self._open.discard(near)


def _pump(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class Cluster:
    """Two replicas, a scheduler and two hosts of one worker. Whatever is killed is started again."""

    def __init__(self, launcher, draw):
        self._launcher, self._draw = launcher, draw
        self.scheduler = launcher.scheduler()
        database, options = make_url(launcher.settings["database_url"]), launcher.settings["storage_options"]
        ports = {
            "database": database.port,
            "storage": httpx.URL(options["endpoint_url"]).port,
            "scheduler": httpx.URL(launcher.cluster["scheduler"]).port,
        }
        ports["workers"] = ports["scheduler"]
        self.links = {name: Link(port) for name, port in ports.items()}
        self._settings = SETTINGS | {
            "database_url": database.set(port=self.links["database"].port).render_as_string(False),
            "storage_options": options | {"endpoint_url": f"http://127.0.0.1:{self.links['storage'].port}"},
            "scheduler": f"tls://127.0.0.1:{self.links['scheduler'].port}",
        }
        self.hosts = [self._host() for _ in range(2)]
        self.replicas = [launcher.serve(**self._settings) for _ in range(2)]

    def close(self):
        for link in self.links.values():
            link.close()

    def workers(self):
        return self.replicas[0].http.get("/readyz").json()["workers"]

    def kill(self, victim):
        if victim == "dispatcher":
            (leader := self.replicas[index := self._leader()]).kill()
            self.replicas[index] = until(lambda: self._serve(httpx.URL(leader.url).port))
        elif victim == "scheduler":
            self.scheduler.kill()
            self.scheduler = self._launcher.scheduler()
        elif victim == "host":
            self.hosts[index := self._draw.randrange(2)].kill()
            self.hosts[index] = self._host()
        else:
            self._signal_worker(signal.SIGKILL)

    def freeze(self, victim):
        """Stop a worker for good, or anything else for up to a little more than it takes to be given up."""
        if victim == "worker":
            self._signal_worker(signal.SIGSTOP)
            return
        if victim == "dispatcher":
            process, patience = self.replicas[self._leader()], SETTINGS["lease_seconds"] + 1
        elif victim == "host":
            process, patience = self._draw.choice(self.hosts), SETTINGS["frozen_seconds"] + 5
        else:
            process, patience = self.scheduler, 2
        os.killpg(process.process.pid, signal.SIGSTOP)
        time.sleep(self._draw.uniform(0.2, patience))
        os.killpg(process.process.pid, signal.SIGCONT)

    def cut(self, link):
        self.links[link].cut(self._draw.choice([0, 0, 0.2, 0.5]))

    def _signal_worker(self, number):
        first = self._draw.randrange(2)

        def sent():
            for host in (self.hosts[first], self.hosts[1 - first]):
                with suppress(psutil.NoSuchProcess):
                    for process in host.worker_processes():
                        if process.status() != psutil.STATUS_STOPPED:
                            process.send_signal(number)
                            return True
            return False

        until(sent)

    def _leader(self):
        leading = ["cutset_dispatcher_leading 1" in one.http.get("/metrics").text for one in self.replicas]
        return leading.index(max(leading))

    def _host(self):
        return self._launcher.worker(scheduler=f"tls://127.0.0.1:{self.links['workers'].port}")

    def _serve(self, port):
        # A replica refuses to start while a link is cut, and a service manager would then start it again.
        with suppress(AssertionError):
            return self._launcher.serve(port=port, **self._settings)
        return None
