from types import SimpleNamespace

import pytest

from analysis.training import throughput


def test_measure_throughput_uses_fastest_round_and_caches_per_machine(demo, fake_model, monkeypatch):
    machine = SimpleNamespace(time=0.0, name="fast", slowdown=1)
    monkeypatch.setattr(throughput, "time", SimpleNamespace(perf_counter=lambda: machine.time))
    monkeypatch.setattr(throughput, "platform", SimpleNamespace(node=lambda: machine.name))

    def build_model(seconds_per_example):
        load_seconds = iter([60])

        def predict(_example):
            machine.time += seconds_per_example * machine.slowdown + next(load_seconds, 0)
            return ""

        return fake_model(predict, fingerprint=f"{seconds_per_example} s")

    models, fractions = {"a": build_model(0.01), "b": build_model(0.04)}, []
    assert throughput.measure_throughput(models, demo) == pytest.approx({"a": 100, "b": 25})
    machine.slowdown = 5
    assert throughput.measure_throughput(models, demo, fractions.append) == pytest.approx({"a": 100, "b": 25})
    assert fractions == []
    machine.name = "slow"
    assert throughput.measure_throughput(models, demo) == pytest.approx({"a": 20, "b": 5})
