"""The manuals and other sites, served on loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

import trustme

from benchmarks.measure import running
from benchmarks.setup import MANUALS, PROBE, WORK

AUTHORITY = WORK / "authority.pem"
_LOG = WORK / "access.log"
_PORTS = {name: 8001 + number for number, name in enumerate(MANUALS)}
_OFFSETS = {"plain": 0, "https": 100, "gzip": 200}


def start_url(manual: str, way: str = "plain") -> str:
    scheme = "https" if way == "https" else "http"
    return f"{scheme}://127.0.0.1:{_PORTS[manual] + _OFFSETS[way]}/index.html"


def pages_served(wanted: str = "text/html") -> set[str]:
    """The pages of one type that were sent since this was last called."""
    lines = [line.split(" ", 2) for line in _LOG.read_text().splitlines()]
    os.truncate(_LOG, 0)
    paths = {unquote(path) for status, kind, path in lines if (status, kind) == ("200", wanted)}
    return {path for path in paths if PROBE not in path}


@contextmanager
def serving_manuals() -> Iterator[None]:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(AUTHORITY)
    key = WORK / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    servers = "".join(
        f"""server {{ listen 127.0.0.1:{port}; root {MANUALS[name]}; }}
            server {{ listen 127.0.0.1:{port + _OFFSETS["https"]} ssl; root {MANUALS[name]}; }}
            server {{ listen 127.0.0.1:{port + _OFFSETS["gzip"]}; root {MANUALS[name]}; gzip on; }}
        """
        for name, port in _PORTS.items()
    )
    with serving(servers, _PORTS["Python"], f"ssl_certificate {key}; ssl_certificate_key {key};"):
        yield


@contextmanager
def serving(servers: str, port: int, settings: str = "") -> Iterator[None]:
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {WORK}/nginx-temp;" for kind in kinds)
    config = WORK / "nginx.conf"
    config.write_text(
        f"""daemon off; master_process off; user root; pid {WORK}/nginx.pid;
        events {{ worker_connections 4096; }}
        http {{ include /etc/nginx/mime.types; default_type application/octet-stream; {temporary}
            sendfile on; keepalive_requests 1000000;
            {settings}
            log_format served '$status $sent_http_content_type $request_uri';
            access_log {_LOG} served;
            {servers} }}"""
    )
    with running(["nginx", "-e", "/dev/null", "-c", config], port):
        yield
