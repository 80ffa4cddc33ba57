"""Certificates for tests, made by the openssl command."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Identity(NamedTuple):
    cert_file: Path
    key_file: Path


def _openssl(*arguments, stdin=None):
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class Authority:
    def __init__(self, directory, name):
        self._directory = directory
        self.own = self._sign(name, ["basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"])
        self.ca_file = self.own.cert_file

    def issue(self, name, *, address=None, days=2):
        """A certificate for a client or a daemon of this DNS name."""
        names = f"DNS:{name}" + (f",IP:{address}" if address else "")
        return self._sign(name, [f"subjectAltName={names}"], self.own, days)

    def _sign(self, name, extensions, issuer=None, days=2):
        cert, key, config = (self._directory / f"{name}.{end}" for end in ("crt", "key", "cnf"))
        config.write_text("\n".join(["[req]", "distinguished_name=req", "[more]", *extensions]))
        _openssl("ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", key)
        request = _openssl("req", "-new", "-config", config, "-key", key, "-subj", f"/CN={name}")
        signer = (
            ["-CA", issuer.cert_file, "-CAkey", issuer.key_file] if issuer else ["-signkey", key]
        )
        terms = ["-days", days, "-set_serial", int.from_bytes(name.encode()[:16])]
        more = ["-extfile", config, "-extensions", "more"]
        _openssl("x509", "-req", *signer, *terms, *more, "-out", cert, stdin=request)
        return Identity(cert, key)
