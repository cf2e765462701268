"""The language in which a report is being written."""


def translated(message: str) -> str:
    return message


def tr_noop(message: str) -> str:
    """Marks a message in a table, for `tr` to take when it is used."""
    return message
