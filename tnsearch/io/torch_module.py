"""A network as a trainable PyTorch module. Importing this file imports PyTorch."""

from typing import Any

import numpy as np
import torch
from opt_einsum import contract

from tnsearch.network import Network
from tnsearch.network.structure import tensorization_of


class NetworkModule(torch.nn.Module):  # type: ignore[misc]
    """Holds copies of the cores in `cores`. Calling it gives the array in the caller's shape."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.structure = network.structure
        self.cores = torch.nn.ParameterList(torch.from_numpy(c.copy()) for c in network.cores)

    def forward(self) -> Any:
        """Contract the cores, and undo the tensorization."""
        structure, split = self.structure, tensorization_of(self.structure)
        pairs = zip(self.cores, structure.labels, strict=True)
        tensor = contract(*[item for pair in pairs for item in pair], range(structure.order))
        digits = tensor.reshape([split.digits[digit] for digit in split.order])
        padded = digits.permute(np.argsort(split.order).tolist()).reshape(split.padded)
        return padded[tuple(map(slice, split.lengths))].reshape(split.shape)
