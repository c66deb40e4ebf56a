import io
import json
import logging
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import qa_models
from qa_data import InputError
from qa_models import Settings
from tests.qa_models.adapters.transformer.helpers import (
    FP32_SETTINGS,
    SHORT_EXAMPLE,
    TINY_CONFIG,
    load_transformer,
    save_tiny_model,
    transformers,
)


def update_config(model_directory, **changes):
    path = model_directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_weights(model_directory, prefix):
    path = model_directory / "model.safetensors"
    save_file({name: tensor.clone() for name, tensor in load_file(path).items() if not name.startswith(prefix)}, path)


@pytest.mark.parametrize(
    ("model_type", "file_name"),
    [("albert", "spiece.model"), ("deberta-v2", "spm.model"), ("xlm-roberta", "sentencepiece.bpe.model")],
)
def test_tokenizer_loads_from_only_a_sentencepiece_file(tmp_path, model_type, file_name):
    import sentencepiece

    directory = save_tiny_model(tmp_path / model_type, model_type)
    for path in (*directory.glob("tokenizer*"), *directory.glob("vocab*")):
        path.unlink()
    with (directory / file_name).open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([SHORT_EXAMPLE.question, SHORT_EXAMPLE.context]),
            model_writer=file,
            vocab_size=40,
            hard_vocab_limit=False,
            control_symbols=["[CLS]", "[SEP]"],
            num_threads=1,
            minloglevel=2,
        )
    model = load_transformer(directory)
    [prediction] = model.predict([SHORT_EXAMPLE])
    assert prediction.text == SHORT_EXAMPLE.context[prediction.start : prediction.end] != ""
    passage_tokens = model.explain(SHORT_EXAMPLE).passage[1:]
    assert "".join(token.text for token in passage_tokens).replace(" ", "") == SHORT_EXAMPLE.context.replace(" ", "")
    assert len(passage_tokens) > len(SHORT_EXAMPLE.context.split())


def test_fingerprint_depends_on_content_and_settings(model_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("qa_models.adapters.transformer.files.MAX_UNCACHED_HASH_BYTES", 10_000)

    def get_fingerprint(path=model_directory, settings=FP32_SETTINGS):
        return load_transformer(path, settings).info.fingerprint

    fingerprints = [
        get_fingerprint(),
        get_fingerprint(settings=Settings(precision="bf16")),
        get_fingerprint(settings=Settings(7, "fp32")),
    ]
    assert get_fingerprint(shutil.copytree(model_directory, tmp_path / "copy")) == fingerprints[0]
    loaded_model = load_transformer(model_directory)
    shutil.copyfile(
        save_tiny_model(tmp_path / "other", seed=1) / "model.safetensors", model_directory / "model.safetensors"
    )
    fingerprints.append(get_fingerprint())
    update_config(model_directory, hidden_act="relu")
    fingerprints.append(get_fingerprint())
    (model_directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert len({*fingerprints, get_fingerprint()}) == 6
    with pytest.raises(InputError, match="changed on disk"):
        loaded_model.predict([SHORT_EXAMPLE])


def test_loading_sharded_weights_gives_equal_predictions(tiny_model, tmp_path):
    sharded = save_tiny_model(tmp_path / "sharded", max_shard_size="10KB")
    assert len(list(sharded.glob("*.safetensors"))) > 1
    assert load_transformer(sharded).predict([SHORT_EXAMPLE]) == tiny_model.predict([SHORT_EXAMPLE])


def test_loading_tolerates_corrupt_cache_and_full_disk(model_directory, home, monkeypatch):
    monkeypatch.setattr("qa_models.adapters.transformer.files.MAX_UNCACHED_HASH_BYTES", 0)

    def load_and_predict():
        model = load_transformer(model_directory)
        return model.predict([SHORT_EXAMPLE]), model.info

    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    expected = load_and_predict()
    for path in filter(Path.is_file, home.rglob("*")):
        path.write_bytes(path.read_bytes()[:9])
    assert load_and_predict() == expected
    shutil.rmtree(home)
    monkeypatch.setattr("qa_data.storage.write_atomically", raise_disk_full)
    assert load_and_predict() == expected


def test_loading_from_cache_imports_neither_torch_nor_transformers(tiny_model, model_directory, capfd):
    tiny_model.predict([SHORT_EXAMPLE])
    assert capfd.readouterr() == ("", "")
    script = (
        "import sys, qa_data, qa_models\n"
        "model = qa_models.load('hf:' + sys.argv[1])\n"
        "notices = model.review([qa_data.Example('', 'why ' * 99, '')])\n"
        "print(model.info.threshold, notices[0][-32:], model.answer_lengths(['cup']), "
        "{'torch', 'transformers'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, model_directory], text=True, cwd=Path(qa_models.__file__).parents[1]
    )
    assert output == "None 1 of 1 questions were truncated. [3] set()\n"


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda model_directory: save_tiny_model(model_directory, auto_class=transformers.AutoModelForMaskedLM),
            "no trained question-answering",
        ),
        (lambda model_directory: drop_weights(model_directory, "qa_outputs"), "no trained question-answering"),
        (lambda model_directory: drop_weights(model_directory, "bert.encoder.layer.1"), "lacks 16 weights"),
        (
            lambda model_directory: (model_directory / "model.safetensors").rename(
                model_directory / "pytorch_model.bin"
            ),
            "pickled weights",
        ),
        (
            lambda model_directory: (model_directory / "model.safetensors").write_text("truncated"),
            "not a safetensors file",
        ),
        (lambda model_directory: (model_directory / "config.json").unlink(), "has no config.json"),
        (lambda model_directory: (model_directory / "config.json").write_text("{"), "not a readable JSON object"),
        (lambda model_directory: (model_directory / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda model_directory: (model_directory / "tokenizer.json").write_text("{}"), "transformers cannot load"),
        (lambda model_directory: update_config(model_directory, hidden_size=32), "transformers cannot load"),
        (
            lambda model_directory: save_tiny_model(model_directory, config=TINY_CONFIG | {"vocab_size": 9}),
            "its tokenizer belongs to it",
        ),
        (lambda model_directory: update_config(model_directory, model_type="custom"), "such code is never run"),
    ],
)
def test_loading_rejects_invalid_directory(model_directory, corrupt, message):
    corrupt(model_directory)
    with pytest.raises(InputError, match=message):
        load_transformer(model_directory).predict([SHORT_EXAMPLE])


def test_loading_ignores_custom_code_and_pickles(tiny_model, model_directory, tmp_path):
    expected = tiny_model.predict([SHORT_EXAMPLE])
    (model_directory / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (model_directory / "adapter_model.bin").write_text("not even a pickle")
    classes = dict.fromkeys(("AutoConfig", "AutoModelForQuestionAnswering"), "custom.Custom")
    update_config(model_directory, auto_map=classes, transformers_weights="adapter_model.bin")
    (model_directory / "tokenizer_config.json").write_text(
        json.dumps({"auto_map": {"AutoTokenizer": [None, "custom.Custom"]}})
    )
    assert load_transformer(model_directory).predict([SHORT_EXAMPLE]) == expected
    assert not (tmp_path / "ran").exists()


def test_loading_cached_hub_model_works_offline(tiny_model, model_directory, tmp_path, monkeypatch):
    def raise_connection_error(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", raise_connection_error)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(InputError, match=r"downloading it from huggingface\.co failed"):
        load_transformer("owner/name")
    with pytest.raises(InputError, match="neither a directory nor a model name"):
        load_transformer("./no/such/directory")
    repository = tmp_path / "hub" / "models--owner--name"
    shutil.copytree(model_directory, repository / "snapshots" / "commit")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("commit")
    info = load_transformer("owner/name").info
    assert (info.name, info.fingerprint) == ("name", tiny_model.info.fingerprint)


def test_loading_without_transformers_gives_install_command(model_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install .*\[transformers\]"):
        load_transformer(model_directory)


def test_loading_keeps_process_settings(tiny_model, monkeypatch):
    from huggingface_hub.utils.tqdm import progress_bar_states

    def read_settings():
        logger = transformers.logging.get_logger()
        return (
            dict(os.environ),
            list(sys.path),
            logger.level,
            [list(handler.filters) for handler in logger.handlers],
            transformers.logging.is_progress_bar_enabled(),
            transformers.logging._tqdm_hook,
            dict(progress_bar_states),
            torch.get_num_threads(),
            torch.get_default_dtype(),
        )

    monkeypatch.setitem(progress_bar_states, "_global", False)  # The user disabled only the hub's progress bars.
    expected = read_settings()
    tiny_model.predict([SHORT_EXAMPLE])
    assert read_settings() == expected


def test_loading_silences_only_its_thread(tiny_model, monkeypatch):
    logger, stream = transformers.logging.get_logger(), io.StringIO()
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler(stream)])

    def log_and_load(path):
        logger.warning("loading thread")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(logger.warning, "other thread")
        return load_file(path)

    monkeypatch.setattr("qa_models.adapters.transformer.pretrained.load_file", log_and_load)
    tiny_model.predict([SHORT_EXAMPLE])
    assert stream.getvalue() == "other thread\n"
