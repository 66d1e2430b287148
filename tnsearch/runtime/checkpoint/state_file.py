"""One checkpoint: a .npz file with a JSON document and a block of arrays. Nothing is pickled."""

import json
from pathlib import Path

import numpy as np

from tnsearch.evolution.state import State
from tnsearch.io.disk import atomic, parsing
from tnsearch.io.formats.numpy_files import open_npz, save_npz
from tnsearch.runtime.checkpoint import format1
from tnsearch.runtime.checkpoint.arrays import ArrayPacker, unpack
from tnsearch.runtime.checkpoint.durable import decode_durable, encode_durable
from tnsearch.runtime.checkpoint.encoding import decode, encode
from tnsearch.runtime.checkpoint.engine_state import ENGINE_VERSION, SCHEMA
from tnsearch.runtime.checkpoint.record import Record


def write_checkpoint(path: Path, record: Record) -> None:
    """Atomically write the record's durable part and, if it has one, the engine's exact state."""
    arrays, engine = ArrayPacker(), None
    if isinstance(record.state, State):
        engine = {"version": ENGINE_VERSION, "objects": encode(record.state, SCHEMA, arrays)}
    document = {"durable": encode_durable(record, arrays), "engine": engine, "arrays": arrays.index}
    text = json.dumps(document, separators=(",", ":")).encode()
    parts: dict[str, bytes | bytearray] = {"json": text, "block": arrays.block}
    with atomic(path) as scratch:
        save_npz(scratch, {key: np.frombuffer(part, np.uint8) for key, part in parts.items()})


def read_checkpoint(path: Path) -> Record:
    """The record in a checkpoint of any format, with the exact state if this engine saved it.

    Raises:
        InputError: The file is damaged.
    """
    with parsing(path, "a checkpoint"), open_npz(path) as entries:
        parts = {key: entry.load().tobytes() for key, entry in entries.items()}
        if "table" in parts:
            document = format1.upgrade(json.loads(parts["table"]), parts["block"])
        else:
            document = json.loads(parts["json"])
        arrays = unpack(document["arrays"], parts["block"])
        record = decode_durable(document["durable"], arrays)
        if (engine := document["engine"]) and engine["version"] == ENGINE_VERSION:
            record.state = decode(engine["objects"], SCHEMA, arrays)
        return record
