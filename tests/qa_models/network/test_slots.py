"""A new slot choice needs only a class and one table entry."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from safetensors.numpy import load_file

import qa_models

LAYER_SOURCE = """
from torch import nn

from qa_models.network.layers.activations import Layer


class FeedForward(Layer):
    def __init__(self, config, input_size):
        super().__init__(g_size=input_size)
        self.linear = nn.Linear(input_size, input_size)

    def forward(self, activations):
        return activations.update(g=activations.g + self.linear(activations.g).relu())
"""
TABLE_START = "SELF_ATTENTION_CHOICES = {"
ENTRY = '"feed-forward": SlotChoice("feed-forward", {"mlp": "feed_forward:FeedForward", "modelling": _MODELING}),'


def test_new_slot_choice_is_trained_and_saved(tmp_path):
    package = shutil.copytree(Path(qa_models.__file__).parent, tmp_path / "qa_models")
    (package / "network/layers/feed_forward.py").write_text(LAYER_SOURCE)
    slots_path = package / "network/slots.py"
    slots_path.write_text(slots_path.read_text().replace(TABLE_START, TABLE_START + ENTRY))

    vectors = Path(__file__).parents[2] / "fixtures" / "glove.txt"
    options = "--data demo --limit 4 --epochs 1 --set hidden_size=4 --set self_attention=feed-forward --out run"
    command = [sys.executable, "-m", "spanscope", "train", "bidaf", *options.split(), "--vectors", vectors]
    subprocess.run(command, cwd=tmp_path, check=True)  # The copy in the working directory shadows the package.

    assert json.loads((tmp_path / "run/config.json").read_bytes())["network"]["self_attention"] == "feed-forward"
    [weights_path] = tmp_path.glob("run/weights-*")
    assert "mlp.linear.weight" in load_file(weights_path)
