"""The options of the `app` command."""

import pytest

from spanscope import cli
from spanscope.app import cache, catalog
from spanscope.app.launch_options import LAUNCH_OPTIONS, LaunchOptions


@pytest.fixture
def run_app_command(monkeypatch):
    """Run `spanscope ARGUMENTS` with a server that is interrupted at once. Return the exit status."""
    monkeypatch.setattr(catalog, "_launch_sources", {"data": {}, "models": {}})
    for name, default in vars(LaunchOptions()).items():
        monkeypatch.setattr(LAUNCH_OPTIONS, name, default)

    def interrupt(*_arguments, **_options):
        raise KeyboardInterrupt

    monkeypatch.setattr("streamlit.web.cli._main_run", interrupt)

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            cli.main(list(arguments))
        return exit_info.value.code

    return run_command


def test_app_command_applies_options(run_app_command, tmp_path):
    table_path = tmp_path / "results.csv"
    table_path.write_text(
        "id,question,context,answer,ground_truth,output\nq1,Who?,Ann met Bo.,Ann,Bo,Bo\nq2,Where?,In Oslo.,In,Oslo,In\n"
    )
    files = [f"--data={table_path}", f"--model={table_path}", "--model=bidaf"]
    columns = ["--column=answer=ground_truth", "--column=prediction=output"]
    assert run_app_command(*files, *columns, "--scorer=korquad", "--missing=wrong", "--device=cpu") == 0
    assert (LAUNCH_OPTIONS.device, LAUNCH_OPTIONS.scorer, LAUNCH_OPTIONS.missing) == ("cpu", "korquad", "wrong")
    data = cache.load_dataset(catalog.list_entries("data")["results.csv"])
    assert [example.gold_texts[0] for example in data] == ["Bo", "Oslo"]
    assert catalog.list_defaults("models")[1] == "bidaf"
    model = cache.load_model(catalog.list_entries("models")[catalog.list_defaults("models")[0]])
    assert [prediction.text for prediction in model.predict(data)] == ["Bo", "In"]


def test_app_command_names_models_and_groups(run_app_command, tmp_path):
    for seed in "12":
        (tmp_path / f"seed{seed}.json").write_text('{"q1": "Bo"}')
    models = [f"glob={tmp_path}/seed*.json", f"pair={tmp_path}/seed2.json", "base=bidaf", "pair=bidaf"]
    assert run_app_command(*(f"--model={model}" for model in models)) == 0
    assert catalog.list_defaults("models") == ["glob", "pair", "base"]
    entries = catalog.list_entries("models")
    assert list(cache.load_model(entries["glob"]).runs) == ["seed1", "seed2"]
    assert list(cache.load_model(entries["pair"]).runs) == ["seed2", "bidaf"]
    assert cache.load_model(entries["base"]) is cache.load_model(entries["bidaf"])


@pytest.mark.parametrize(
    ("argument", "expected_message"), [("--column=answer=gold", "--data and --model"), ("--scorer=bleu", "korquad")]
)
def test_app_command_rejects_invalid_option(run_app_command, capsys, argument, expected_message):
    assert run_app_command(argument) != 0
    assert expected_message in capsys.readouterr().err
