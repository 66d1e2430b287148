"""A picture's constant channels, such as an opaque alpha channel.

Their values would swell the norm that errors are relative to. So the search sees 0 in them, the
source records their values, and every reconstruction gets those back.
"""

from dataclasses import replace

import numpy as np

from tnsearch.data.source import Constants, Data
from tnsearch.network import Array


def without_constants(data: Data) -> Data:
    """The data with 0 in its constant channels, unless all are constant. It may be masked."""
    array, source = data
    if not source.has_channels or array.dtype.kind == "c":
        return data
    channels, earlier = np.moveaxis(array, -1, 0), dict(source.constants)
    constants = tuple(
        (k, float(low) or earlier.get(k, 0.0))
        for k, channel in enumerate(channels)
        if (low := channel.min()) == channel.max()
    )
    if len(constants) in (0, len(channels)):
        return Data(array, replace(source, constants=()))
    array = array.copy()
    np.asarray(array)[..., [k for k, _ in constants]] = 0
    return Data(array, replace(source, constants=constants))


def with_constants(values: Array, channels: Array, constants: Constants) -> Array:
    """`values` with the constants put in. `channels`, broadcast, gives each value's channel."""
    for channel, value in constants:
        values = np.where(channels == channel, values.dtype.type(value), values)[()]
    return values
