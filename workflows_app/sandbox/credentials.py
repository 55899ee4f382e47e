"""A sandbox's own authority, certificates, token and kubeconfig."""

import base64
import json
import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from workflows_app.sandbox.control_plane import API_SERVICE_IP, CONTEXT, NODE_IP

_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "pullcord sandbox")])
_API_NAMES = (
    "localhost",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
)


def write_credentials(folder: Path, port: int) -> None:
    authority_key, server_key = _new_key(folder / "ca.key"), _new_key(folder / "server.key")
    _new_key(folder / "accounts.key")
    signing = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    authority = _sign(
        _certificate(_AUTHORITY, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signing, critical=True),
        authority_key,
    )
    names: list[x509.GeneralName] = [x509.DNSName(name) for name in _API_NAMES]
    names += [x509.IPAddress(ip_address(address)) for address in ("127.0.0.1", NODE_IP, API_SERVICE_IP)]
    # The API server and the kubelet both serve with it, and the former shows it to the latter.
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    server = _sign(
        _certificate(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "kube-apiserver")]), server_key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(uses, critical=False),
        authority_key,
    )
    (folder / "ca.crt").write_bytes(authority)
    (folder / "server.crt").write_bytes(server)

    token = secrets.token_hex(24)
    _write_private(folder / "tokens.csv", f"{token},admin,admin,system:masters\n".encode())
    cluster = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority-data": base64.b64encode(authority).decode(),
    }
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": CONTEXT,
        "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": CONTEXT}}],
        "clusters": [{"name": CONTEXT, "cluster": cluster}],
        "users": [{"name": CONTEXT, "user": {"token": token}}],
    }
    # Users may edit theirs, say to set a namespace; the sandbox's programs keep a copy of their own.
    for name in ("kubeconfig", "internal.kubeconfig"):
        _write_private(folder / name, json.dumps(kubeconfig, indent=2).encode())


def _new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    layout = serialization.PrivateFormat.TraditionalOpenSSL
    _write_private(path, key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()))
    return key


def _certificate(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(_AUTHORITY)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=800))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _sign(certificate: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey) -> bytes:
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
    signed = certificate.add_extension(issuer, critical=False).sign(key, hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM)


def _write_private(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)
