"""Run the fp32 embedder in Beam Python's RunInference."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.ml.inference.base import ModelHandler, RunInference
from embedder import Embedder
from files import Row


class Handler(ModelHandler):
    def __init__(self, spec: Row) -> None:
        super().__init__()
        self.spec = spec

    def load_model(self) -> Embedder:
        return Embedder(self.spec, "fp32")

    def batch_elements_kwargs(self) -> dict[str, Any]:
        return {"min_batch_size": 512, "max_batch_size": 512}  # enough to sort by length

    def run_inference(self, batch: Sequence[Row], model: Embedder, inference_args: Any = None) -> Iterable[Row]:
        words = [row["words"] for row in batch]
        return [{"words": w, "vectors": v.tobytes()} for w, v in zip(words, model.embed(words), strict=True)]


def run_pipeline(spec: Row, sentences: Path, output: Path) -> None:
    schema = pa.schema({"words": pa.list_(pa.string()), "vectors": pa.binary()})
    # Use the in-process runner, because Python's Prism runner needs a download.
    with beam.Pipeline("FnApiRunner", argv=[]) as pipeline:
        _ = (
            pipeline
            | beam.io.ReadFromText(str(sentences))
            | beam.Map(json.loads)
            | RunInference(Handler(spec))
            | beam.io.WriteToParquet(str(output / "part"), schema, file_name_suffix=".parquet")
        )
