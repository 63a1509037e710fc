"""Makes the files of `crates/text` that come from the `transformers` package. It also needs `torch` and `onnx`.

    python scripts/encoder_graphs.py "$(linkwise download minilm)" "$(linkwise download multilingual)"

The encoders that linkwise downloads are published as safetensors, and rten runs ONNX. So each is traced once into a
graph without weights, which says where in the published file each tensor lies. The tests get a tiny encoder with
random weights, and the vectors that `transformers` makes of some texts.
"""

import io
import json
import struct
import sys
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BertConfig, BertModel

CRATE = Path(__file__).parent.parent / "crates" / "text"
MOST_TOKENS = 64
TEXTS = [
    "aspirin, a drug that relieves pain and fever",
    "Toy Story (1995)",
    "Ærøskøbing, en by på Ærø; 東京, столица Японии",
    "red apple " * 50,
    "x",
]
TINY_WORDS = "red green blue yellow apple pear car boat fruit vehicle a drug that and story , ( )"


class TokenStates(torch.nn.Module):
    """Texts are batched by length, so there is no padding to mask."""

    def __init__(self, model: BertModel) -> None:
        super().__init__()
        self.embeddings = model.embeddings
        self.encoder = model.encoder

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor) -> Any:
        return self.encoder(self.embeddings(input_ids=input_ids, token_type_ids=token_type_ids))[0]


def traced(model: BertModel) -> onnx.ModelProto:
    ids = torch.ones(2, 5, dtype=torch.int64)
    names = ["input_ids", "token_type_ids"]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            TokenStates(model).eval(),
            (ids, torch.zeros_like(ids)),
            file,
            input_names=names,
            output_names=["last_hidden_state"],
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def without_weights(graph: onnx.ModelProto, weights: Path) -> onnx.ModelProto:
    with weights.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
    for tensor in graph.graph.initializer:
        start, end = header[tensor.name]["data_offsets"]
        onnx.external_data_helper.set_external_data(tensor, "weights.data", 8 + header_size + start, end - start)
        tensor.ClearField("raw_data")
    return graph


def write_expected(model: BertModel, tokenizer: Tokenizer, path: Path) -> None:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    expected = {}
    for text in TEXTS:
        with torch.inference_mode():
            mean = model(torch.tensor([tokenizer.encode(text).ids]))[0][0].mean(0)
        expected[text] = [round(value, 5) for value in (mean / mean.norm()).tolist()]
    path.write_text(json.dumps(expected, ensure_ascii=False, separators=(",", ":")) + "\n")


def write_tiny() -> None:
    words = ["[UNK]", "[CLS]", "[SEP]", *TINY_WORDS.split()]
    tokenizer = Tokenizer(models.WordPiece({word: number for number, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(CRATE / "tests/tiny/tokenizer.json"), pretty=False)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(words),
        max_position_embeddings=MOST_TOKENS,
        pad_token_id=None,
        attn_implementation="eager",
        **sizes,
    )
    model = BertModel(config).eval()
    onnx.save(traced(model), CRATE / "tests/tiny/model.onnx")
    write_expected(model, tokenizer, CRATE / "tests/tiny.json")


def main() -> None:
    write_tiny()
    for name, folder in zip(["minilm", "multilingual"], map(Path, sys.argv[1:]), strict=True):
        model = BertModel.from_pretrained(folder, attn_implementation="eager").eval()
        graph = without_weights(traced(model), folder / "model.safetensors")
        (CRATE / f"graphs/{name}.onnx").write_bytes(graph.SerializeToString())
        write_expected(model, Tokenizer.from_file(str(folder / "tokenizer.json")), CRATE / f"tests/{name}.json")


if __name__ == "__main__":
    main()
