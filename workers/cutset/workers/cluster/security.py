"""The TLS that every Dask connection uses, since a scheduler runs whatever it is sent."""

import logging
import ssl
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed.security import Security

from cutset.core.errors import ParameterError

logger = logging.getLogger(__name__)


class _MembersOnly(Security):
    """Admits a peer only if its certificate is this process's own, or is itself listed in the CA file.

    Dask checks only the chain, and an operator's authority signs for other programs too.
    """

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return self._restrict(super().get_connection_args(role), role)  # type: ignore[no-untyped-call]

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return self._restrict(super().get_listen_args(role), role)  # type: ignore[no-untyped-call]

    def _restrict(self, arguments: dict[str, Any], role: str) -> dict[str, Any]:
        files = self.get_tls_config_for_role(role)  # type: ignore[no-untyped-call]
        own = _certificates(files["cert"])[0]

        class CheckedSocket(ssl.SSLSocket):
            def do_handshake(self, block: bool = False) -> None:
                super().do_handshake(block)
                peer = x509.load_der_x509_certificate(self.getpeercert(binary_form=True) or b"")
                # The file is read each time, so that members can come and go with no restart.
                if peer != own and peer not in _certificates(files["ca_file"]):
                    raise ssl.SSLCertVerificationError(ssl.SSL_ERROR_SSL, _log_refusal(peer))

        arguments["ssl_context"].sslsocket_class = CheckedSocket
        return arguments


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
    return _security(Security, certificate, certificate, key)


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
    security = _security(_MembersOnly, str(ca), str(certificate), str(key))
    try:
        security.get_connection_args("client")
    except (OSError, ValueError) as error:
        raise ParameterError(f"the TLS files are not a PEM certificate and its key: {error}") from error
    return security


@lru_cache(maxsize=256)
def _log_refusal(peer: x509.Certificate) -> str:
    """Say once why a certificate is refused, however often its holder tries."""
    message = (
        f"the certificate {peer.subject.rfc4514_string()!r} is not this cluster's: "
        "if it is a member's, add it to the file CUTSET_TLS_CA"
    )
    logger.warning("%s", message)
    return message


def _certificates(path: str) -> list[x509.Certificate]:
    return x509.load_pem_x509_certificates(Path(path).read_bytes())


def _security(kind: type[Security], ca: str, certificate: str, key: str) -> Security:
    files = {
        f"tls_{role}_{kind}": value
        for role in ("client", "scheduler", "worker")
        for kind, value in (("cert", certificate), ("key", key))
    }
    return kind(require_encryption=True, tls_ca_file=ca, **files)
