"""The files of start URLs that --urls takes."""

from linkgraph.crawl.entries import UrlEntry, read_url
from linkgraph.errors import UsageError
from linkgraph.typed import read_list


def read_url_list(path: str) -> list[UrlEntry]:
    entries = []
    for number, line in read_list(path):
        try:
            entries.append(read_url(line))
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    if not entries:
        raise UsageError(f"{path} lists no URLs. Write one on each line.")
    return entries
