"""The selection of device and precision. GPUs are simulated."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

import qa_models
from qa_data import InputError
from qa_models import Settings
from qa_models.runtime.device import select_device
from qa_models.runtime.hardware import has_cpu_bf16, list_gpu_driver_paths
from spanscope.cli import main

CHECKPOINT = Path(__file__).parents[2] / "fixtures" / "checkpoint-2"


def load_in_subprocess(setup=""):
    """Return the fingerprint of `CHECKPOINT`, and whether loading it imported torch."""
    program = "import sys, qa_models; print(qa_models.load(sys.argv[1]).info.fingerprint, 'torch' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", f"{setup}\n{program}", CHECKPOINT], text=True).split()


@pytest.fixture
def no_gpu(monkeypatch):
    for backend in (torch.cuda, torch.mps):
        monkeypatch.setattr(backend, "is_available", lambda: False)


@pytest.fixture
def visible_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


@pytest.mark.usefixtures("visible_gpu")
def test_auto_device_is_a_gpu_that_runs_kernels(monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert select_device().type == "cuda"


@pytest.mark.usefixtures("visible_gpu")
def test_auto_device_skips_a_gpu_without_kernels(monkeypatch):
    def raise_kernel_error(size, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore detail.")

    monkeypatch.setattr(torch, "ones", raise_kernel_error)
    assert select_device().type == "cpu"
    with pytest.raises(InputError, match=r"'cuda' is unavailable.*no kernel image.*--device cpu"):
        select_device("cuda")


def test_cpu_device_is_used_although_there_is_a_gpu(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("qa_models.runtime.device._diagnose_device", lambda name: None)
    assert len(qa_models.load(CHECKPOINT.with_name("checkpoint-3"), Settings(device="cpu")).predict(demo[:2])) == 2
    options = "--data demo --limit 4 --epochs 1 --set hidden_size=2 --device cpu"
    with pytest.raises(SystemExit) as exit_info:
        main(
            ["train", "bidaf", *options.split(), "--second-reader-for", str(CHECKPOINT), "--out", str(tmp_path / "run")]
        )
    assert not exit_info.value.code
    assert (
        qa_models.load(tmp_path / "run", Settings(device="cpu")).checkpoint.training["second_reader"]["device"] == "cpu"
    )


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize("device", ["cuda", "mps"])
@pytest.mark.parametrize("command", ["train bidaf --out run", "sweep bidaf --out run", "evaluate bidaf"])
def test_unavailable_device_is_refused(command, device, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as exit_info:
        main([*command.split(), "--data", "demo", "--device", device])
    assert exit_info.value.code == 1
    assert f"The device '{device}' is unavailable" in capsys.readouterr().err
    assert not Path("run").exists()


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize(("has_bf16", "expected", "other"), [(True, "bf16", "fp32"), (False, "fp32", "bf16")])
def test_fingerprint_holds_the_resolved_precision(monkeypatch, has_bf16, expected, other):
    monkeypatch.setattr("qa_models.runtime.hardware.has_cpu_bf16", lambda: has_bf16)
    fingerprints = {
        name: qa_models.load(CHECKPOINT, Settings(precision=name)).info.fingerprint
        for name in ("auto", expected, other)
    }
    assert fingerprints["auto"] == fingerprints[expected] != fingerprints[other]


@pytest.mark.usefixtures("no_gpu")
def test_predict_refuses_a_fingerprint_from_other_hardware(demo, monkeypatch):
    monkeypatch.setattr("qa_models.runtime.hardware.has_cpu_bf16", lambda: True)
    model = qa_models.load(CHECKPOINT)
    monkeypatch.setattr("qa_models.runtime.hardware.has_cpu_bf16", lambda: False)
    with pytest.raises(InputError, match="from bf16 on cpu to fp32 on cpu"):
        model.predict(demo[:1])


@pytest.mark.skipif(list_gpu_driver_paths() != [], reason="needs Linux without a GPU driver")
def test_fingerprint_is_resolved_without_torch_from_an_empty_cache(tmp_path, monkeypatch):
    expected = qa_models.load(CHECKPOINT).info.fingerprint
    monkeypatch.setenv("SPANSCOPE_HOME", str(tmp_path / "empty"))
    assert load_in_subprocess() == [expected, "False"]


def test_has_cpu_bf16_matches_torch():
    assert has_cpu_bf16() == bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def test_fingerprint_of_a_gpu_machine_is_resolved_without_torch_after_the_first_load(monkeypatch):
    monkeypatch.setattr("qa_models.runtime.resolution.list_gpu_driver_paths", lambda: ["/dev/nvidia0"])
    expected = qa_models.load(CHECKPOINT).info.fingerprint
    setup = "import qa_models.runtime.resolution as module; module.list_gpu_driver_paths = lambda: ['/dev/nvidia0']"
    assert load_in_subprocess(setup) == [expected, "False"]
