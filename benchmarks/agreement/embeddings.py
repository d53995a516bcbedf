"""Check lithier's vectors against those of sentence-transformers, which needs PyTorch and so is in no extra.

pip install '.[embeddings]' sentence-transformers onnx onnxscript
python benchmarks/agreement/embeddings.py

It has a folder of its own, since Transformers would take benchmarks/kernels.py for a package of that name.
"""

import gzip
import json
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from lithier import LithierError, fetch
from lithier.datasets.catalogue import CATALOGUE
from lithier.text.embeddings import load_encoder
from lithier.text.encoder_files import identify
from lithier.text.feature_sets import ENGLISH_ENCODER

LEAST_COSINE = 0.99
TEXTS_A_SET = 15
OTHER_LANGUAGES = [
    "Meine Karte wurde zweimal belastet.",
    "Où est passé mon virement ?",
    "Я забыл свой пароль",
    "我的卡丢了，怎么办？",
    "口座を解約したいです",
    "أريد تغيير عنواني",
    "मेरा पैसा वापस कब आएगा?",
    "บัตรของฉันหมดอายุ",
]


class Tokens(torch.nn.Module):
    """A transformer with plain tensors in and out, as the exporter wants it."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        """A vector for each token. No mask is needed, as lithier pads no text."""
        return self.network(input_ids=input_ids).last_hidden_state


def export(reference: SentenceTransformer, folder: Path) -> None:
    """Save a model as sentence-transformers does, and add its network in ONNX."""
    reference.save(str(folder), create_model_card=False)
    torch.onnx.export(
        Tokens(reference[0].auto_model).eval(),
        (torch.full((2, 9), 1000),),
        folder / "model.onnx",
        dynamic_shapes=({0: "texts", 1: "tokens"},),
        verbose=False,
    )


def least_cosine(name: str, model: str | Path, reference: SentenceTransformer, texts: list[str]) -> float:
    """Compare and report. The reference cuts texts where lithier does."""
    encoder = load_encoder(identify(model))
    reference.max_seq_length = encoder.settings.longest
    theirs = reference.encode(texts, batch_size=4, normalize_embeddings=True)
    cosines = np.sum(encoder.encode(texts, n_jobs=-1) * theirs, axis=1)
    print(
        f"{name}: {len(texts)} texts, least cosine {cosines.min():.6f}, mean {cosines.mean():.6f}", flush=True
    )
    return cosines.min()


def first_texts() -> list[str]:
    """A few of each benchmark set."""
    names = sorted(name for name, entry in CATALOGUE.items() if entry.test)
    try:
        folders = fetch({"dataset": names})
    except LithierError as error:
        sys.exit(f"Error: {error}")
    texts = []
    for folder in folders.values():
        with gzip.open(folder / "train.jsonl.gz") as lines:
            texts += [json.loads(line)["text"] for line in islice(lines, TEXTS_A_SET)]
    return texts


def main() -> None:
    texts = first_texts()
    english = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    cosines = [least_cosine(ENGLISH_ENCODER, ENGLISH_ENCODER, english, texts + OTHER_LANGUAGES)]
    least_cosine("its 8-bit file", f"{ENGLISH_ENCODER}/onnx/model_quantized.onnx", english, texts)
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    with TemporaryDirectory() as folder:
        export(multilingual := SentenceTransformer(name, device="cpu"), Path(folder))
        cosines.append(least_cosine(name, folder, multilingual, texts[::5] + OTHER_LANGUAGES))
    if min(cosines) < LEAST_COSINE:
        sys.exit(f"With full weights, a cosine is below {LEAST_COSINE}.")


if __name__ == "__main__":
    main()
