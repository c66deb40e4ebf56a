import pytest

from qa_data import InputError
from spanscope.presentation.charts import renderer


def test_render_chart_reports_worker_exit_and_restarts():
    renderer._start_worker().kill()
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
    with pytest.raises(InputError, match="renderer exited"):
        renderer.render_chart("png", svg)
    assert renderer.render_chart("png", svg).startswith(b"\x89PNG")
