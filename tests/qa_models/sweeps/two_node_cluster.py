"""Run by test_ray_tune.py inside a network namespace: a sweep and a prediction on a two-node Ray.

Further arguments replace the tiny sweep's options.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from qa_models.runtime.ray_patch import disable_api_server

os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")


from ray.cluster_utils import Cluster  # isort: skip

directory = Path(sys.argv[1])
options = sys.argv[2:] or ["--data", "demo", "--limit", "24", "--epochs", "15", "--set", "hidden_size=8"]


def start_spanscope(*arguments, home):
    command = [sys.executable, "-m", "spanscope", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | {"SPANSCOPE_HOME": str(directory / home)}, stdout=sys.stderr)


def kill_trial_worker():
    for process in psutil.Process().children(recursive=True):
        if process.is_running() and "ImplicitFunc" in " ".join(process.cmdline()):
            process.kill()
            return True
    return False


def read_weights_hash(run):
    return json.loads((directory / run / "config.json").read_text())["weights_sha256"]


with disable_api_server():
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
cluster.add_node(num_cpus=1)
try:
    search = ["--grid", "--space", "seed=0,1", "--recipe", "default", "--full-epochs", 0]
    sweep = start_spanscope(
        "sweep", "bidaf", *options, *search, "--address", cluster.address, "--out", directory / "sweep", home="a"
    )
    while sweep.poll() is None and not list(directory.glob("sweep/*/config.json")):
        time.sleep(0.02)
    killed = kill_trial_worker()
    assert sweep.wait() == 0
    assert start_spanscope("train", "bidaf", *options, "--cores", 1, "--out", directory / "alone", home="a").wait() == 0

    predict = ["predict", directory / "alone", "--data", "demo", "--precision", "fp32", "--threshold", 99, "--out"]
    assert start_spanscope(*predict, directory / "cluster.json", "--address", cluster.address, home="a").wait() == 0
    assert start_spanscope(*predict, directory / "single.json", home="b").wait() == 0
    results = {
        "nodes": len(cluster.list_all_nodes()),
        "killed": killed,
        "statuses": [trial["status"] for trial in json.loads((directory / "sweep/sweep.json").read_text())["trials"]],
        "same weights as train": read_weights_hash("sweep/trial-01") == read_weights_hash("alone"),
        "same answers as one process": (directory / "cluster.json").read_text()
        == (directory / "single.json").read_text(),
    }
    print(json.dumps(results))
finally:
    cluster.shutdown()
