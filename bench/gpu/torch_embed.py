"""The tuned PyTorch baseline for `rolecast embed --format tokens`, from a text file to Parquet shards.

It runs in fp16 with fused attention and length-sorted batches. Threads tokenize the next chunk, and write
finished shards, while the GPU computes.
"""

import argparse
import hashlib
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from tokenizers import Tokenizer
from transformers import AutoModel

CHUNK_SENTENCES = 4096
BATCH_SUBWORDS = 16384
WRITER_THREADS = 6


@dataclass
class Batch:
    """Sentences of similar length."""

    texts: list[str]
    words: list[list[str]]
    # [3, rows, length]: subword ids, the attention mask, and each subword's word index in the batch plus 1.
    inputs: torch.Tensor


def tokenize_chunk(tokenizer: Tokenizer, lines: tuple[str, ...]) -> list[Batch]:
    """Sort a chunk by length, and pad it into batches."""
    words = [line.split() for line in lines]
    encodings = tokenizer.encode_batch(words, is_pretokenized=True)
    lengths = np.array([len(encoding) for encoding in encodings])
    order = np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        length = lengths[order[0]]
        rows, order = np.split(order, [BATCH_SUBWORDS // length])
        columns, row_lengths = np.arange(length), lengths[rows, None]
        inputs = np.zeros((3, len(rows), length), np.int64)
        inputs[1] = columns < row_lengths
        inputs[0][columns < row_lengths] = np.fromiter(chain.from_iterable(encodings[i].ids for i in rows), np.int64)
        word_ids = np.fromiter(chain.from_iterable(encodings[i].word_ids[1:-1] for i in rows), np.int64)
        first_words = np.cumsum([1] + [len(words[i]) for i in rows[:-1]])
        inputs[2][(columns > 0) & (columns < row_lengths - 1)] = word_ids + np.repeat(first_words, lengths[rows] - 2)
        batches.append(Batch([lines[i] for i in rows], [words[i] for i in rows], torch.from_numpy(inputs)))
    return batches


def embed_batch(model: torch.nn.Module, batch: Batch, device: torch.device) -> torch.Tensor:
    """Queue the mean of each word's subwords, float16 [words, width], without waiting for the GPU."""
    inputs = batch.inputs.pin_memory() if device.type == "cuda" else batch.inputs
    subwords, mask, word_ids = inputs.to(device, non_blocking=True)
    # An additive 4-D mask spares transformers a check that synchronizes with the GPU.
    additive_mask = (mask[:, None, None, :] - 1).to(next(model.parameters()).dtype) * 1e4
    states = model(input_ids=subwords, attention_mask=additive_mask).last_hidden_state.flatten(0, 1)
    row_count = 1 + sum(map(len, batch.words))
    sums = states.new_zeros(row_count, states.shape[1]).index_add_(0, word_ids.flatten(), states)
    counts = states.new_zeros(row_count).index_add_(0, word_ids.flatten(), states.new_ones(len(states)))
    return (sums / counts.clamp(min=1)[:, None])[1:].half().to("cpu", non_blocking=True)


def write_shard(path: Path, batch: Batch, vectors: torch.Tensor, copied: torch.cuda.Event | None) -> None:
    """Write a shard durably, with the vectors uncompressed as rolecast stores them."""
    if copied:
        copied.synchronize()
    offsets = np.cumsum([0] + [len(words) for words in batch.words]) * vectors.shape[1] * 2
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(vectors.numpy())]
    table = pa.table(
        {
            "id": [hashlib.blake2b(text.encode(), digest_size=8).hexdigest() for text in batch.texts],
            "text": batch.texts,
            "words": batch.words,
            "vectors": pa.Array.from_buffers(pa.binary(), len(batch.words), buffers),
        }
    )
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)
    with path.open("rb") as file:
        os.fsync(file.fileno())


@torch.inference_mode()
def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("encoder", "input", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--device", type=torch.device, default="cuda")
    args = parser.parse_args()
    on_gpu = args.device.type == "cuda"
    args.output.mkdir()
    tokenizer = Tokenizer.from_file(str(args.encoder / "tokenizer.json"))
    tokenizer.enable_truncation(512)
    # cuDNN's attention compiles a plan for every new shape.
    torch.backends.cuda.enable_cudnn_sdp(False)
    lines = [line for line in args.input.read_text().splitlines() if line.strip()]
    dtype = torch.float16 if on_gpu else torch.float32
    model = AutoModel.from_pretrained(args.encoder, add_pooling_layer=False, dtype=dtype).to(args.device).eval()

    with ThreadPoolExecutor(2) as tokenizers, ThreadPoolExecutor(WRITER_THREADS) as writers:
        chunks = tokenizers.map(lambda chunk: tokenize_chunk(tokenizer, chunk), batched(lines, CHUNK_SENTENCES))
        pending: deque[Future[None]] = deque()
        for index, batch in enumerate(chain.from_iterable(chunks)):
            vectors = embed_batch(model, batch, args.device)
            copied = torch.cuda.current_stream().record_event() if on_gpu else None
            pending.append(writers.submit(write_shard, args.output / f"{index:06}.parquet", batch, vectors, copied))
            if len(pending) > 2 * WRITER_THREADS:
                pending.popleft().result()
        for write in pending:
            write.result()


if __name__ == "__main__":
    main()
