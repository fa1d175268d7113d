"""Print each engine's cosine similarities: fidelity.py MODEL ONNX LARGE SMALL.

LARGE is a rolecast dataset, and SMALL is a dataset of only its first sentences. ONNX is created if it is missing.
"""

import json
import sys
from pathlib import Path

import files
import numpy as np
from embedder import BATCH_SUBWORDS, Embedder, export_int8
from labeler import read_model_config


def compute_mean_cosine(a: list[np.ndarray], b: list[np.ndarray]) -> float:
    x, y = (np.concatenate(vectors).astype(np.float64) for vectors in (a, b))
    return float(np.mean((x * y).sum(1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y, axis=1)))


def main() -> None:
    model, onnx_path, large_dataset, small_dataset = map(Path, sys.argv[1:])
    spec, sample = read_model_config(model)["encoder"], files.read_rows(small_dataset)
    if not onnx_path.exists():
        export_int8(spec, onnx_path)
    words = [row["words"] for row in sample]
    # Each engine's vectors for the sample, in two different batchings.
    vectors = {
        "rolecast": [
            [row["vectors"] for row in rows[: len(sample)]] for rows in (files.read_rows(large_dataset), sample)
        ]
    }
    for engine in BATCH_SUBWORDS:
        embedder = Embedder(spec, engine, onnx_path)
        vectors[engine] = [embedder.embed(words), [embedder.embed([sentence])[0] for sentence in words]]
    reference = vectors["fp32"][0]
    print(
        json.dumps(
            {
                name: {"ToFP32": compute_mean_cosine(a, reference), "AcrossBatches": compute_mean_cosine(a, b)}
                for name, (a, b) in vectors.items()
            }
        )
    )


if __name__ == "__main__":
    main()
