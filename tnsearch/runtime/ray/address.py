"""Which Ray cluster to use."""

import os
import re

from tnsearch.errors import InputError


def cluster_address(address: str | None) -> str | None:
    """`address`, or else RAY_ADDRESS; None for a new Ray on this machine.

    Raises:
        InputError: The address is not HOST:PORT, "auto" or "local".
    """
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    if address == "local":
        return None
    match = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d+)", address)
    if address != "auto" and not (match and 0 < int(match[2]) < 1 << 16):
        raise InputError(
            f"a Ray address is the head's HOST:PORT (usually port 6379) or 'auto', not {address!r}"
        )
    return address
