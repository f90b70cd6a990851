"""Embeds sentences with all-MiniLM-L6-v2, and prints how alike they are.

    pip install huggingface_hub 'tokenizers<1'
    python embed.py "A dog runs." "A puppy sprints." "Rates have risen."

This is a plain ONNX Runtime script. To run it on gopt, change its import to `import gopt as ort`.
"""

import sys

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
tokenizer.enable_padding()
tokenizer.enable_truncation(256)

options = ort.SessionOptions()
options.intra_op_num_threads = 2
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
model = hf_hub_download(REPOSITORY, "onnx/model.onnx")
session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
for tensor in [*session.get_inputs(), *session.get_outputs()]:
    print(tensor.name, tensor.type, tensor.shape)

sentences = sys.argv[1:] or ["A dog runs.", "A puppy sprints.", "Rates have risen."]
encodings = tokenizer.encode_batch(sentences)
mask = np.array([each.attention_mask for each in encodings], np.int64)
feed = {
    "input_ids": np.array([each.ids for each in encodings], np.int64),
    "attention_mask": mask,
    "token_type_ids": np.zeros_like(mask),
}
[tokens] = session.run(["last_hidden_state"], feed)

embeddings = (tokens * mask[..., None]).sum(axis=1)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
for sentence, row in zip(sentences, embeddings @ embeddings.T, strict=True):
    print(*(f"{similarity:9.6f}" for similarity in row), sentence)
