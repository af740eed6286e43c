"""How do farms reach this machine's API? By a host name and a certificate, given or made here."""

import re
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from topline import durable
from topline.errors import BadInputError
from topline.network import is_loopback


@dataclass(frozen=True)
class Exposure:
    url: str
    arguments: list[str]
    """For `topline api`."""
    pinned: Path | None = None
    """The certificate that devices have to be given, because no authority signed it."""


def expose(
    home: Path, port: int, host: str | None, certificate: Path | None, key: Path | None
) -> Exposure:
    if host is None:
        if certificate or key:
            raise BadInputError("a certificate is for a host name; add --host")
        return Exposure(f"http://127.0.0.1:{port}", [f"--port={port}"])
    if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F:]{3,}:[0-9a-fA-F]*", host, re.ASCII):
        raise BadInputError(f"--host takes a name or an address alone, not {host!r}")
    pinned = None
    if certificate is None:
        certificate, key = self_signed(home / "tls", host)
        pinned = certificate
    try:
        ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(certificate, key, "")
    except OSError as error:
        raise BadInputError(
            f"{certificate} and --key are not a PEM certificate and its key"
        ) from error
    first = x509.load_pem_x509_certificates(certificate.read_bytes())[0]
    if pinned is None and first.issuer == first.subject:
        pinned = home / "run" / "pinned.pem"  # without the key that may share its file
        durable.write(pinned, first.public_bytes(serialization.Encoding.PEM))
    listen = host if is_loopback(host) else "::" if ":" in host else "0.0.0.0"
    arguments = [f"--port={port}", f"--listen={listen}", f"--certificate={certificate}"]
    url = f"https://{f'[{host}]' if ':' in host else host}:{port}"
    return Exposure(url, [*arguments, f"--key={key or certificate}"], pinned)


def self_signed(folder: Path, host: str) -> tuple[Path, Path]:
    """A certificate and its key, made once for each host, since devices pin it."""
    certificate, key = folder / f"{host}.pem", folder / f"{host}.key"
    if certificate.exists():
        return certificate, key
    try:
        alias: x509.GeneralName = x509.IPAddress(ip_address(host))
    except ValueError:
        alias = x509.DNSName(host)
    secret = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Topline")])
    # Valid from 1970, so that a box which woke with no clock can still connect and learn the time.
    since, until = datetime(1970, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(days=30 * 365)
    signed = (
        x509.CertificateBuilder(
            name, name, secret.public_key(), x509.random_serial_number(), since, until
        )
        .add_extension(
            x509.SubjectAlternativeName({alias, x509.DNSName("localhost")}), critical=False
        )
        .sign(secret, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    durable.write(
        key,
        secret.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )
    durable.write(certificate, signed.public_bytes(pem))
    return certificate, key
