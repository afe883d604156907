"""The TLS that every Dask connection uses, since a scheduler runs whatever it is sent."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed.security import Security

from cutset.core.errors import ParameterError


def new_keys() -> tuple[str, str]:
    """Return a self-signed certificate and its key, as PEM.

    Dask's own throw-away certificate lasts a year, and a service may run for longer.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "cutset")])
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(36500)
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), private.decode()


def throwaway_security() -> Security:
    certificate, key = new_keys()
    return _security(certificate, certificate, key)


def security_from_files(
    address: str, ca: Path | None, certificate: Path | None, key: Path | None
) -> Security:
    """Return what it takes to join the scheduler at `address`."""
    if not address.startswith("tls://") or ca is None or certificate is None or key is None:
        raise ParameterError(
            "a Dask scheduler runs whatever it is sent, so joining one takes a tls:// address and the files "
            "--tls-ca, --tls-cert and --tls-key (CUTSET_TLS_CA, CUTSET_TLS_CERT, CUTSET_TLS_KEY)"
        )
    for path in (ca, certificate, key):
        path.open().close()
    security = _security(str(ca), str(certificate), str(key))
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise ParameterError(f"the TLS files are not a PEM certificate and its key: {error}") from error
    return security


def _security(ca: str, certificate: str, key: str) -> Security:
    files = {
        f"tls_{role}_{kind}": value
        for role in ("client", "scheduler", "worker")
        for kind, value in (("cert", certificate), ("key", key))
    }
    return Security(require_encryption=True, tls_ca_file=ca, **files)
