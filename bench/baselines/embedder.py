"""Compute word vectors with transformers, or with its ONNX export on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from batching import batch_by_length
from files import Row
from huggingface_hub.constants import HF_HUB_CACHE
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn

# The maximum subwords per batch, by engine. ONNX Runtime's dynamic int8 has one activation scale per
# batch, so a sentence's vectors depend on the other sentences unless it is unbatched.
BATCH_SUBWORDS = {"fp32": 1024, "bf16": 1024, "int8": 512, "int8-unbatched": 0}


def find_encoder_directory(spec: Row) -> Path:
    """Find the encoder's files. rolecast caches a pinned revision, which a lookup by name would miss."""
    snapshots = Path(HF_HUB_CACHE, "models--" + spec["name"].replace("/", "--"), "snapshots")
    return next((weights.parent for weights in snapshots.glob("*/model.safetensors")), Path(spec["name"]))


class TruncatedEncoder(nn.Module):
    """An encoder, truncated after the highest layer in use."""

    def __init__(self, spec: Row, dtype: torch.dtype) -> None:
        from transformers import AutoModel

        super().__init__()
        self.layers = spec["layers"]
        self.model = AutoModel.from_pretrained(
            find_encoder_directory(spec), num_hidden_layers=max(self.layers), add_pooling_layer=False, dtype=dtype
        )
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Map input_ids and attention_mask, both [rows, length], to [rows, length, width]."""
        states = [self.model.embeddings(input_ids=input_ids)]
        mask = (attention_mask[:, None, None, :].to(states[0].dtype) - 1) * 1e4
        for layer in self.model.encoder.layer:
            states.append(layer(states[-1], mask))
        return torch.cat([states[layer] for layer in self.layers], -1)


def export_int8(spec: Row, path: Path) -> None:
    """Write the encoder with ONNX Runtime's dynamic int8."""
    from onnxruntime.quantization import quantize_dynamic

    fp32_path, temp_path = path.with_suffix(".fp32"), path.with_suffix(".tmp")
    example = torch.ones(2, 8, dtype=torch.long)
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        TruncatedEncoder(spec, torch.float32),
        (example, example.clone()),
        str(fp32_path),
        input_names=names,
        dynamic_axes={name: {0: "rows", 1: "length"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    quantize_dynamic(fp32_path, temp_path, op_types_to_quantize=["MatMul"], per_channel=True)
    fp32_path.unlink()
    temp_path.rename(path)


def load_tokenizer(spec: Row) -> Tokenizer:
    return Tokenizer.from_file(str(find_encoder_directory(spec) / "tokenizer.json"))


class Embedder:
    """An encoder on one of the engines in BATCH_SUBWORDS. The int8 engines need onnx_path."""

    def __init__(self, spec: Row, engine: str, onnx_path: Path | None = None) -> None:
        self.tokenizer = load_tokenizer(spec)
        self.batch_tokens = BATCH_SUBWORDS[engine]
        self.model, self.concurrency = None, 1
        if engine.startswith("int8"):
            import onnxruntime

            # One concurrent run per core is faster than intra-op parallelism.
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, self.concurrency = 1, torch.get_num_threads()
            self.session = onnxruntime.InferenceSession(onnx_path, options, providers=["CPUExecutionProvider"])
        else:
            self.model = TruncatedEncoder(spec, torch.bfloat16 if engine == "bf16" else torch.float32)

    def embed(self, sentences: Sequence[list[str]]) -> list[np.ndarray]:
        """Return each sentence's float16 [words, width]. A word is the mean of its subwords."""
        encodings = self.tokenizer.encode_batch(list(sentences), is_pretokenized=True)
        batches = list(batch_by_length([len(encoding) for encoding in encodings], self.batch_tokens))

        def embed_indices(batch: list[int]) -> Tensor:
            return self.embed_batch([encodings[i] for i in batch], len(max((sentences[i] for i in batch), key=len)))

        with ThreadPoolExecutor(self.concurrency) as pool:
            results = list((pool.map if self.concurrency > 1 else map)(embed_indices, batches))
        vectors = {
            i: row[: len(sentences[i])]
            for batch, result in zip(batches, results, strict=True)
            for i, row in zip(batch, result.numpy(), strict=True)
        }
        return [vectors[i] for i in range(len(sentences))]

    @torch.inference_mode()
    def embed_batch(self, encodings: list[Encoding], max_words: int) -> Tensor:
        """Return [rows, max_words, width] for a batch whose last row is the longest."""
        inputs = np.zeros((3, len(encodings), len(encodings[-1])), np.int64)
        for row, encoding in enumerate(encodings):
            inputs[0, row, : len(encoding)] = encoding.ids
            inputs[1, row, : len(encoding)] = 1
            inputs[2, row, 1 : len(encoding) - 1] = np.array(encoding.word_ids[1:-1]) + 1
        input_ids, attention_mask, word_ids = torch.from_numpy(inputs)
        if self.model is None:
            states = torch.from_numpy(self.session.run(None, {"input_ids": inputs[0], "attention_mask": inputs[1]})[0])
        else:
            states = self.model(input_ids, attention_mask)
        membership = (word_ids[:, None] == torch.arange(1, max_words + 1)[:, None]).to(states.dtype)
        means = membership @ states / membership.sum(-1, keepdim=True).clamp(min=1)
        return means.half()
