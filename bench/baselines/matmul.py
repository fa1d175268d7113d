"""Print the peak matrix multiplication rates, and a file's subword count: matmul.py MODEL SENTENCES."""

import json
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import files
import numpy as np
import onnxruntime
import torch
from embedder import load_tokenizer
from labeler import read_model_config
from onnx import TensorProto, helper, numpy_helper

MATRIX_SIZE = 2048


def measure_peak_rate(*products: Callable[[], object]) -> float:
    """Return the operations per second of the fastest implementation."""
    return 2 * MATRIX_SIZE**3 / min(min(timeit.repeat(product, number=1, repeat=6)) for product in products)


def create_int8_session() -> onnxruntime.InferenceSession:
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [MATRIX_SIZE, MATRIX_SIZE])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [MATRIX_SIZE, MATRIX_SIZE])],
        [numpy_helper.from_array(np.ones((MATRIX_SIZE, MATRIX_SIZE), np.int8), "w")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])


def main() -> None:
    model, sentences = map(Path, sys.argv[1:])
    x, session = torch.rand(MATRIX_SIZE, MATRIX_SIZE), create_int8_session()
    x_bf16, x_uint8 = x.bfloat16(), np.ones((MATRIX_SIZE, MATRIX_SIZE), np.uint8)
    rates = {
        "bf16": measure_peak_rate(lambda: x_bf16 @ x_bf16.T),
        "int8": measure_peak_rate(lambda: session.run(None, {"x": x_uint8})),
        "fp32": measure_peak_rate(lambda: x @ x, lambda: x.numpy() @ x.numpy()),
    }
    words = [row["words"] for row in files.read_rows(sentences)]
    encodings = load_tokenizer(read_model_config(model)["encoder"]).encode_batch(words, is_pretokenized=True)
    print(json.dumps({"PeakRates": rates, "SubwordCount": sum(map(len, encodings))}))


if __name__ == "__main__":
    main()
