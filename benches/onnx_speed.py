"""Prints the seconds that onnxruntime takes to embed the texts in a JSON file, at its best batch size.

Needs onnxruntime, tokenizers before 1.0, huggingface_hub and numpy.
"""

import json
import sys
import time
from pathlib import Path

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def seconds(session: onnxruntime.InferenceSession, tokenizer: Tokenizer, texts: list[str], batch: int) -> float:
    started = time.perf_counter()
    for first in range(0, len(texts), batch):
        encoded = tokenizer.encode_batch(texts[first : first + batch])
        ids = numpy.array([one.ids for one in encoded])
        mask = numpy.array([one.attention_mask for one in encoded])
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)})
    return time.perf_counter() - started


def main(file: str, threads: str) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), options)
    # By length, so that little is padded.
    texts = sorted(json.loads(Path(file).read_text()), key=lambda text: len(tokenizer.encode(text)))
    print(min(seconds(session, tokenizer, texts, batch) for batch in (1, 8, 32)))


if __name__ == "__main__":
    main(*sys.argv[1:])
