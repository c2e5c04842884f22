"""Checking a run's options and starting its workers."""

from pathlib import Path

from linkgraph.crawl.entry import Entry
from linkgraph.crawl.options import Options
from linkgraph.crawl.secrets import header_value, secret_headers
from linkgraph.errors import UsageError
from linkgraph.web.addresses import Network, network_by_name
from linkgraph.web.messages import ClientSettings
from linkgraph.web.urls import hostname_of
from linkgraph.workers.local import LocalWorkers, Workers


def start_workers(entries: list[Entry], options: Options) -> Workers:
    secret_headers(options.headers, options.auth)
    settings = ClientSettings(
        header_value("User-Agent", options.user_agent),
        options.timeout,
        options.per_host,
        _certificates(options.ca_file) if options.ca_file else None,
        options.insecure,
        options.keep_html,
    )
    if options.cluster:
        from linkgraph.workers.cluster import ClusterWorkers

        return ClusterWorkers(options.cluster, settings)
    # With no delay the CPU is the limit from the start.
    unhurried = options.delay or (options.delay is None and not any(map(_is_local, entries)))
    return LocalWorkers(settings, 1 if unhurried else options.per_host, options.processes)


def _is_local(entry: Entry) -> bool:
    return isinstance(entry, Path) or network_by_name(hostname_of(entry.url)) is Network.MACHINE


def _certificates(path: str) -> str:
    import ssl

    try:
        text = Path(path).read_text("ascii", "ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError) as error:
        raise UsageError(f"{path} holds no certificate. --ca-file needs a PEM file.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check --ca-file.") from error
    return text
