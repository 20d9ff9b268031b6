"""Passes over a folder's embeddings that stay small in memory, however large the folder is."""

from collections.abc import Callable

import torch
from torch import Tensor

from fewshot_gui.methods.contract import EmbeddingRows

_CHUNK = 1024
_PRIME = 2**31 - 1
_FACTORS = torch.tensor([pow(48271, power + 2, _PRIME) for power in range(128)])


def map_rows(function: Callable[[Tensor], Tensor], rows: EmbeddingRows) -> Tensor:
    """Return `function(rows)`, a chunk at a time, for a function that treats each row alone."""
    first, *rest = torch.arange(len(rows)).split(_CHUNK)
    head = function(rows[first])
    result = head.new_empty(len(rows), *head.shape[1:])
    result[first] = head
    for chunk in rest:
        result[chunk] = function(rows[chunk])
    return result


def sample_rows(embeddings: EmbeddingRows, most: int) -> Tensor:
    """Return a uniform sample of the distinct embeddings, as float32."""
    return embeddings[sample_order(embeddings)[:most]].float()


def sample_order(embeddings: EmbeddingRows) -> Tensor:
    """Return the rows of the distinct embeddings, in order of their hashes.

    So a sample from its start does not depend on the order of the rows, and a few new images replace only a
    few of its members.
    """
    hashes, rows = map_rows(hash_rows, embeddings).sort()
    return rows[hashes.diff(prepend=hashes[:1] - 1) != 0]


def hash_rows(embeddings: Tensor) -> Tensor:
    """Return an int64 hash of each row, from the bits of at most 128 evenly spaced columns."""
    columns = embeddings.detach()[:, :: -(-embeddings.shape[1] // 128)]
    bits = columns.half().contiguous().view(torch.int16).long()
    total = bits @ _FACTORS[: bits.shape[1]]
    return total % _PRIME << 31 | total // _PRIME % _PRIME
