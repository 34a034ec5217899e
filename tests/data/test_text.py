import json
import shutil

import huggingface_hub
import numpy as np
import pytest

from milcore import Cancelled, DataError
from milcore.data.text import TextOptions, embed_bags, models, split_sentences
from milcore.progress import silent

SENTENCES = [
    "We may close your account at any time.",
    "Your account can be terminated by us whenever we wish.",
    "The recipe calls for two ripe bananas.",
]


@pytest.fixture(scope="module")
def default():
    try:
        return models.find_model(None, None, True, silent).folder
    except DataError:
        pytest.skip("the sentence model cannot be downloaded")


@pytest.fixture(autouse=True)
def own_records(monkeypatch, tmp_path):
    monkeypatch.setattr(models, "user_cache_path", lambda *_, **__: tmp_path / "cache")


@pytest.fixture
def no_requests(monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a, **_: asked.append(a))
    yield
    assert not asked


@pytest.fixture
def tiny(tmp_path):
    """A folder with an ONNX model that gives each of three words an axis."""
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer, pre_tokenizers
    from tokenizers.models import WordLevel

    folder = tmp_path / "tiny"
    (folder / "onnx").mkdir(parents=True)
    tokenizer = Tokenizer(WordLevel({"[UNK]": 0, "cat": 1, "dog": 2}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoModel": "m.M"}}')
    (folder / "m.py").write_text("raise SystemExit('code was run')")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, "n", 3])],
        [numpy_helper.from_array(np.eye(3, dtype=np.float32), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / "onnx/model.onnx").write_bytes(model.SerializeToString())
    return folder


def embed(texts, **options):
    return embed_bags(texts, TextOptions.of(options))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("Dr. Li paid $3.50. Then she\r\nleft.", ["Dr. Li paid $3.50.", "Then she left."]),
        ("TERMS\r\n \r\n1. Be kind.\n\n***", ["TERMS", "1. Be kind. ***"]),
        ("你好。我很好！", ["你好。", "我很好！"]),
        (" \n\n", []),
        ("42", ["42"]),
    ],
)
def test_documents_are_split_into_sentences(document, expected):
    assert split_sentences(document) == expected


def test_splitting_loses_no_character():
    rng = np.random.default_rng(0)
    pieces = ["Go", "on", ".", "?", '"', "(", ")", " ", " ", "\n", "\n\n", "é", "。", "3", "🙂"]
    for _ in range(300):
        document = "".join(rng.choice(pieces, rng.integers(1, 40)))
        assert "".join(split_sentences(document)).replace(" ", "") == "".join(document.split())


@pytest.mark.slow
def test_paraphrases_are_close_wherever_they_stand(default):
    together = embed([SENTENCES])
    (bag,) = together.bags
    assert bag[0] @ bag[1] > 0.5 > 0.2 > bag[0] @ bag[2]
    assert (together.notes, together.recipe) == ([], {"text_encoder": models.DEFAULT_ID})
    np.testing.assert_array_equal(embed([SENTENCES[2:], SENTENCES[:1]]).bags[1][0], bag[0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["default", "roberta"])
def test_embeddings_equal_those_of_the_torch_model(default, kind, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer

    folder = default
    if kind == "roberta":
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = transformers.RobertaConfig(intermediate_size=32, initializer_range=0.5, **sizes)
        transformers.RobertaModel(config).save_pretrained(folder := tmp_path)
        shutil.copy(default / "tokenizer.json", folder)
    model = transformers.AutoModel.from_pretrained(folder).eval()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    (bag,) = embed([SENTENCES], text_model=str(folder)).bags
    for sentence, found in zip(SENTENCES, bag, strict=True):
        with torch.inference_mode():
            mean = model(torch.tensor([tokenizer.encode(sentence).ids]))[0][0].mean(0).numpy()
        np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Wir können Ihr Konto jederzeit ohne Vorankündigung kündigen.", "only English"),
        ("Podemos cancelar su cuenta en cualquier momento sin previo aviso.", "only English"),
        ("我们可以随时终止您的帐户。", "only English"),
        ("Мы можем закрыть ваш аккаунт в любое время.", "only English"),
        ("🙂 🙃 🦊", "many of the characters"),
        ("very " * 300, "first 256 tokens"),
        ("Immunohistochemistry showed adenocarcinoma with lymphovascular invasion.", None),
        ("", None),
    ],
)
def test_text_that_the_default_cannot_read_is_named(default, text, said):
    notes = embed([SENTENCES, [text]]).notes
    assert [said in note for note in notes] == ([True] if said else [])


def test_embedding_reports_progress_and_can_be_cancelled(tiny):
    fractions = []

    def cancel_half_way(fraction, message):
        fractions.append(fraction)
        if fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        embed_bags([["cat"]] * 4, TextOptions(text_model=str(tiny)), cancel_half_way)
    assert fractions == [0, 0.25, 0.5]


def test_a_recipe_finds_a_model_named_here_before_and_holds_no_path(tiny, no_requests):
    first = embed([["cat cat dog", "dog"]], text_model=str(tiny))
    np.testing.assert_allclose(first.bags[0], [[0, 2 / 5**0.5, 1 / 5**0.5], [0, 0, 1]], atol=1e-6)
    assert "/" not in json.dumps(first.recipe)
    assert embed([["dog"]], **first.recipe, trusted=False).bags[0].tolist() == [[0, 0, 1]]
    (tiny / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')
    with pytest.raises(DataError, match="other files"):
        embed([["dog"]], **first.recipe)


def test_neither_a_guest_nor_a_recipe_chooses_a_path_or_a_download(tiny, no_requests):
    for named in (str(tiny), "someone/model"):
        with pytest.raises(DataError, match="Only the owner"):
            embed([["cat"]], text_model=named, trusted=False)
        with pytest.raises(DataError, match="text_encoder cannot be"):
            embed([["cat"]], text_encoder=f"{named}@{'0' * 16}")
    with pytest.raises(DataError, match="not known on this machine"):
        embed([["cat"]], text_encoder=f"model@{'0' * 16}")
    assert "text_model" not in TextOptions.recipe_names()


def test_a_folder_that_is_no_usable_model_is_explained(tiny, no_requests):
    (tiny / "onnx/model.onnx").write_bytes(b"damaged")
    with pytest.raises(DataError, match="is damaged"):
        embed([["cat"]], text_model=str(tiny))
    (tiny / "onnx/model.onnx").rename(tiny / "pytorch_model.bin")
    with pytest.raises(DataError, match="no weights that can be used"):
        embed([["cat"]], text_model=str(tiny))
    with pytest.raises(DataError, match="no sentence model"):
        embed([["cat"]], text_model=str(tiny / "onnx"))
    with pytest.raises(DataError, match="neither a folder nor"):
        embed([["cat"]], text_model=str(tiny / "absent"))
