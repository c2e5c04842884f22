"""The errors that users can mend. Each message names the cause and the next step."""


class LinkgraphError(Exception):
    """The job failed; a script prints the message and exits with 1."""


class UsageError(LinkgraphError):
    """An argument or answer makes no sense; a script exits with 2, or asks again."""
