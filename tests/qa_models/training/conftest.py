import pytest


@pytest.fixture(scope="session")
def short_dataset(demo):
    return demo.subset("short", sorted(demo, key=lambda example: len(example.context))[:32])
