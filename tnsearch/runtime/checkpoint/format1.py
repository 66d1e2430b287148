"""Checkpoints of format 1, which tnsearch 0.1.0 wrote.

Such a checkpoint is a table of [class name, fields] under that release's names. It is read here
as plain data, so the names below must not follow later renames.
"""

from typing import Any

from tnsearch.runtime.checkpoint.arrays import unpack


def upgrade(table: list[Any], block: bytes) -> dict[str, Any]:
    """The JSON of format 2 for a table of format 1. It has no exact state, and the same block."""
    index: list[Any] = []

    def plain(value: Any) -> Any:
        """An object as a dict, a mapping as a list of its values, and an array as its number."""
        match value:
            case {"at": number} if table[number][0] == "array":
                index.append(table[number][1])
                return len(index) - 1
            case {"at": number}:
                return {key: plain(held) for key, held in table[number][1].items()}
            case list(values) | {"tuple": values} | {"dict": [_, values]}:
                return list(map(plain, values))
            case {"scalar": entry}:
                return unpack([entry], block)[0].item()
        return value

    def network(fitted: dict[str, Any]) -> dict[str, Any]:
        return {**fitted, **fitted["network"], **fitted["network"]["structure"]}

    record = table[-1][1]
    state = table[record["state"]["at"]][1]
    durable = {
        "front": list(map(network, plain(state["front"]))),
        "population": [network(member["fitted"]) for member in plain(state["population"])],
        "jobs": state["asked"] - len(state["pending"]),
        **{key: plain(state[key]) for key in ("fits", "work", "baseline")},
        **{key: plain(record[key]) for key in ("seconds", "history")},
        "generations": [],
    }
    return {"arrays": index, "durable": durable, "engine": None}
