import inspect

import pytest

from qa_models.runtime.ray_patch import disable_api_server

node = pytest.importorskip("ray._private.node", reason="needs Ray, which has no build for Python 3.15")


def test_disable_api_server_replaces_the_method_temporarily(monkeypatch):
    monkeypatch.setattr(node.Node, "start_api_server", lambda self: "started")
    with disable_api_server():
        assert node.Node.start_api_server(None) != "started"
    assert node.Node.start_api_server(None) == "started"


def test_ray_node_starts_the_api_server_only_in_the_patched_method():
    call = "services.start_api_server("
    assert inspect.getsource(node).count(call) == inspect.getsource(node.Node.start_api_server).count(call) == 1
