"""Which authorities are trusted, and what a bad certificate does."""

import shutil
import ssl
import subprocess
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from visiting import SETTINGS, pages_of, visit

from harness import page
from linkgraph.web.messages import Outcome

VARIABLES = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("certificates", "options"),
    [
        ({"issuer": {}}, ()),
        (
            {
                "mismatch": {"name": "other.test"},
                "expired": {"not_after": datetime(2020, 1, 1, tzinfo=UTC)},
            },
            ("--ca-file", "ca.pem"),
        ),
    ],
)
def test_a_bad_certificate_names_both_ways_out(scripts, serve_tls, certificates, options):
    sites = {cause: serve_tls({"/": page()}, **fields) for cause, fields in certificates.items()}
    urls = [site.url() for site in sites.values()]
    scripts.crawl(*urls, *options, status=1)
    for cause, site in sites.items():
        error = pages_of(scripts, site, "error")["/"]
        assert all(words in error for words in (cause, "--ca-file", "--insecure"))
        assert site.requests == []
    assert "Warning" not in scripts.crawl(*urls, "--insecure").stderr
    assert all(pages_of(scripts, site) == {"/": "fetched"} for site in sites.values())


def test_forgetting_the_ca_file_spares_the_queue(scripts, serve_tls):
    site = serve_tls({"*": page("/a", "/b")})
    scripts.crawl(site.url(), "--ca-file", "ca.pem", "--pages", 1)
    assert "--ca-file" in scripts.crawl("--quiet", status=1).stderr
    assert scripts.pages() == {"/": "fetched", "/a": "queued", "/b": "queued"}


def test_a_home_made_authority_is_trusted_on_every_python(serve, tmp_path):
    """It lacks the key usage and key identifiers that Python asks for by default."""
    key = ec.generate_private_key(ec.SECP256R1())

    def certificate(name, extension):
        dates = datetime(2020, 1, 1), datetime(2120, 1, 1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("home", name))
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), len(name), *dates)
        signed = builder.add_extension(extension, critical=False).sign(key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    authority = certificate("home", x509.BasicConstraints(ca=True, path_length=None))
    own = certificate("server", x509.SubjectAlternativeName([x509.DNSName("localhost")]))
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "server.pem").write_bytes(own + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    url = f"https://localhost:{serve({'/': page()}, tls=context).port}/"
    assert visit(url).outcome is Outcome.UNTRUSTED
    seen = visit(url, settings=SETTINGS._replace(extra_certificates=authority.decode()))
    assert (seen.outcome, seen.error) == (Outcome.PAGE, None)


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_DIR"])
@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_folder_of_authorities_is_trusted(serve_tls, tmp_path, monkeypatch, variable, is_indexed):
    site, empty = serve_tls({"/": page()}), tmp_path / "empty"
    empty.mkdir()
    (tmp_path / "key.pem").write_text("no certificate")
    if is_indexed:
        if not shutil.which("openssl"):
            pytest.skip("needs openssl")
        subprocess.run(["openssl", "rehash", tmp_path], check=True, capture_output=True)
    for folder, outcome in ((empty, Outcome.UNTRUSTED), (tmp_path, Outcome.PAGE)):
        monkeypatch.setenv(variable, str(folder))
        assert visit(site.url()).outcome is outcome


def test_a_missing_bundle_is_named(serve_tls, tmp_path, monkeypatch):
    url = serve_tls({"/": page()}).url()
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "nowhere"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert visit(url).outcome is Outcome.PAGE
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "missing.pem")
    assert "cannot load the certificates in missing.pem" in visit(url).error
