"""Length-sorted batches."""

from collections.abc import Iterator, Sequence


def batch_by_length(
    lengths: Sequence[int], max_tokens: int, row_counts: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """Yield batches of indices of at most max_tokens with padding. Item i takes row_counts[i] rows, or 1."""
    batch: list[int] = []
    rows = 0
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        item_rows = row_counts[i] if row_counts else 1
        if batch and (rows + item_rows) * lengths[i] > max_tokens:
            yield batch
            batch, rows = [], 0
        batch.append(i)
        rows += item_rows
    if batch:
        yield batch
