import pytest

from qa_data import InputError
from qa_models.sweeps.search_space import SPACES, parse_values, sample_settings


def test_classic_space_is_the_published_search():
    values = {name: parse_values(text) for name, text in SPACES["classic"].items()}
    assert {name: (choices[0], choices[-1], len(choices)) for name, choices in values.items()} == {
        "dropout": ("0.1", "0.4", 4),
        "hidden_size": ("70", "130", 7),
        "learning_rate": ("0.1", "0.8", 8),
        "epoch_decay": ("0.90", "0.99", 10),
    }
    sampled = sample_settings(SPACES["classic"], 10, 0)
    assert len({str(setting) for setting in sampled}) == 10
    assert sampled == sample_settings(SPACES["classic"], 10, 0) != sample_settings(SPACES["classic"], 10, 1)


def test_grid_has_every_combination():
    grid = sample_settings({"preset": "a,b", "seed": "0:1:1"}, None, 0)
    assert [tuple(setting.values()) for setting in grid] == [("a", "0"), ("a", "1"), ("b", "0"), ("b", "1")]


@pytest.mark.parametrize("text", ["1:0:1", "0:1:0", "0:1", "a:b:c", "0:1e30:1", "0:inf:1"])
def test_parse_values_refuses_an_invalid_range(text):
    with pytest.raises(InputError, match="not a range"):
        parse_values(text)
