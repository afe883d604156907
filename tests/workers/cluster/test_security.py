"""Who may join a cluster whose certificates come from an operator's authority."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed.comm import connect, listen

from cutset.workers.cluster.security import security_from_files
from tests.harness import Process, only_on, until

PEM = serialization.Encoding.PEM


@pytest.fixture
def folder(tmp_path):
    """Certificates and keys that one authority has signed. `stranger` has the same name as `member`."""
    signer, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    for name, subject in {"ca": "ca", "member": "cutset", "second": "second", "stranger": "cutset"}.items():
        key = signer if name == "ca" else ec.generate_private_key(ec.SECP256R1())
        names = (x509.Name.from_rfc4514_string(f"CN={text}") for text in ("ca", subject))
        builder = x509.CertificateBuilder(
            *names, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        ).add_extension(x509.BasicConstraints(name == "ca", None), critical=True)
        (tmp_path / f"{name}.crt").write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(PEM))
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (tmp_path / f"{name}.key").write_bytes(private)
    return tmp_path


def files(folder, name, ca="ca"):
    return {
        "tls_ca": folder / f"{ca}.crt",
        "tls_cert": folder / f"{name}.crt",
        "tls_key": folder / f"{name}.key",
    }


def join(folder, target, *names):
    (folder / f"{target}.crt").write_text("".join((folder / f"{name}.crt").read_text() for name in names))


def is_heard(listening, calling):
    """Tell whether a message gets from one side to the other."""
    listener, caller = (security_from_files("tls://", *side.values()) for side in (listening, calling))

    async def echo(comm):
        await comm.write(await comm.read())
        await comm.close()

    async def call():
        async with listen("tls://127.0.0.1:0", echo, **listener.get_listen_args("scheduler")) as server:
            try:
                comm = await connect(
                    server.contact_address, timeout=1, **caller.get_connection_args("client")
                )
            except (OSError, ValueError):
                return False
            await comm.write("hello")
            answer = await comm.read()
            await comm.close()
            return answer == "hello"

    return asyncio.run(call())


def test_another_certificate_of_the_authority_is_refused_on_both_sides(folder):
    join(folder, "willing", "ca", "member")
    member, stranger = files(folder, "member"), files(folder, "stranger", "willing")
    assert is_heard(member, member)
    assert not is_heard(member, stranger)
    assert not is_heard(stranger, member)


@only_on("sqlite-disk")
def test_members_with_certificates_of_their_own_are_listed_in_the_ca_file(launcher, folder):
    log = folder / "scheduler.log"
    scheduler = Process(log, "cutset.cli", "scheduler", "tls://127.0.0.1:0", settings=files(folder, "member"))
    try:
        launcher.cluster = {
            "scheduler": scheduler.expect(r"Scheduler at (\S+)")[1],
            **files(folder, "member"),
        }
        join(folder, "willing", "ca", "member")
        launcher.worker(**files(folder, "second", "willing"))
        service = launcher.serve()
        scheduler.expect("'CN=second' is not this cluster's")
        assert service.http.get("/readyz").json()["workers"] == 0
        join(folder, "ca", "ca", "second")
        until(lambda: service.http.get("/readyz").is_success)
        assert service.run(service.upload(), method="leiden")["summary"]["communities"] == 2
    finally:
        scheduler.kill()
