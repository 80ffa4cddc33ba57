"""TLS to a remote daemon.

gRPC reports a bad key, an untrusted daemon and a refused certificate all as UNAVAILABLE, the last
with no more than "Socket closed". So the standard library checks the files, and repeats a handshake
that failed in order to say why.
"""

import socket
import ssl
from pathlib import Path
from typing import NoReturn

import grpc

from warpmill._address import Address
from warpmill._credentials import Credentials, read_file
from warpmill._errors import InvalidArgumentError, TlsError

_DIAGNOSIS_SECONDS = 2.0
_WRONG_NAME = (62, 64)  # X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
_OUT_OF_DATE = (9, 10)  # X509_V_ERR_CERT_NOT_YET_VALID and X509_V_ERR_CERT_HAS_EXPIRED.


def channel_credentials(credentials: Credentials) -> grpc.ChannelCredentials:
    """From the files as they are now."""
    files = {
        # Left to itself, grpcio would trust a list of its own in place of the system's.
        "ca_file": credentials.ca_file or _system_roots(),
        "key_file": credentials.key_file,
        "cert_file": credentials.cert_file,
    }
    roots, key, chain = (read_file(name, path) if path else None for name, path in files.items())
    _load(credentials)
    return grpc.ssl_channel_credentials(roots, key, chain)


def diagnose(address: Address, credentials: Credentials) -> TlsError | None:
    """What TLS has against a connection to the daemon, if anything."""
    context = _load(credentials)
    if credentials.ca_file is None:
        context.load_default_certs()
    name = credentials.server_name or address.host
    try:
        with (
            socket.create_connection((address.host, address.port), _DIAGNOSIS_SECONDS) as plain,
            context.wrap_socket(plain, server_hostname=name) as secure,
        ):
            if credentials.cert_file is None or not _hangs_up(secure):
                return None
    except ssl.SSLCertVerificationError as error:
        return _distrust(address, name, credentials.ca_file, error)
    except ssl.SSLEOFError:
        return None  # As a load balancer does that has no daemon behind it.
    except ssl.SSLError as error:
        return TlsError(
            f"the TLS handshake with {address.text} failed ({error.reason}); check that this is "
            "the port of the daemon's --listen"
        )
    except (OSError, UnicodeError):  # The latter for a name that DNS could not hold.
        return None
    return TlsError(
        f"the daemon at {address.text} refused the certificate in {credentials.cert_file}; it must "
        "be in date, and signed by the client_ca_file of the daemon's config"
    )


def _system_roots() -> Path | None:
    file = ssl.get_default_verify_paths().cafile
    return Path(file) if file else None


def _load(credentials: Credentials) -> ssl.SSLContext:
    """Refuses files that gRPC could not use."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    if credentials.ca_file is not None:
        try:
            context.load_verify_locations(credentials.ca_file)
        except OSError:
            message = f"ca_file: {credentials.ca_file} holds no certificate in PEM format"
            raise InvalidArgumentError(message) from None
    if credentials.cert_file and credentials.key_file:
        _load_identity(context, credentials.cert_file, credentials.key_file)
    elif credentials.cert_file or credentials.key_file:
        raise InvalidArgumentError(
            "only one of cert_file and key_file (WARPMILL_CERT_FILE and WARPMILL_KEY_FILE) is set; "
            "a client certificate needs both"
        )
    return context


def _load_identity(context: ssl.SSLContext, cert_file: Path, key_file: Path) -> None:
    def refuse_to_prompt() -> NoReturn:
        raise InvalidArgumentError(f"key_file: {key_file} is encrypted; give one with no password")

    try:
        context.load_cert_chain(cert_file, key_file, password=refuse_to_prompt)
    except OSError:
        raise InvalidArgumentError(
            f"cert_file and key_file: {cert_file} and {key_file} are not a certificate and its own "
            "private key, both in PEM format"
        ) from None


def _hangs_up(connection: ssl.SSLSocket) -> bool:
    """In TLS 1.3 the client's handshake ends before its certificate is judged. A daemon that
    accepts it goes on to send its HTTP/2 settings."""
    try:
        return not connection.recv(1)
    except (ssl.SSLError, ConnectionError):
        return True


def _distrust(
    address: Address, name: str, ca_file: Path | None, error: ssl.SSLCertVerificationError
) -> TlsError:
    subject = f"the certificate of the daemon at {address.text}"
    if error.verify_code in _WRONG_NAME:
        return TlsError(
            f"{subject} is not for {name!r}; connect by a name that it holds, or give that as "
            "server_name (WARPMILL_SERVER_NAME)"
        )
    if error.verify_code in _OUT_OF_DATE:
        return TlsError(
            f"{subject} is out of date ({error.verify_message}); have it renewed, or check this "
            "machine's clock"
        )
    roots = ca_file or "the system's roots"
    return TlsError(
        f"{subject} is not trusted by {roots} ({error.verify_message}); give the certificate of "
        "the authority that signed it as ca_file (WARPMILL_CA_FILE)"
    )
