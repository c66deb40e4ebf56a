import pytest

from qa_data import InputError
from qa_models.training.recipe import Recipe, build_configs


def test_learning_rate_follows_the_schedule():
    default = [Recipe().compute_learning_rate(step, 0, step / 10_000) for step in (0, 99, 4_000, 7_000, 10_000)]
    assert default == pytest.approx([0.00002, 0.002, 0.002, 0.001, 0])
    network, classic = build_configs("bidaf-char", "classic", {})
    assert (network.hidden_size, network.dropout, classic.epochs, classic.batch_size) == (110, 0.3, 30, 64)
    assert classic.compute_learning_rate(0, 2, 0.99) == pytest.approx(0.6 * 0.93**2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"hiden": 1}, "No setting 'hiden'"), ({"dropout": "1.5"}, "dropout cannot"), ({"output": "x"}, "output cannot")],
)
def test_build_configs_names_invalid_settings(overrides, message):
    with pytest.raises(InputError, match=message):
        build_configs("bidaf", "default", overrides)
