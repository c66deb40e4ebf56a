import itertools

from qa_data import Answer, Example
from qa_models.network.inputs import TokenizedDataset
from qa_models.training import batches
from tests.qa_models.training.jobs import VECTORS


def test_targets_are_relative_to_windows():
    context = " ".join(f"w{index}" for index in range(10))
    answers = [(Answer("w7 w8", context.index("w7")),), (), (Answer("elsewhere", None),)]
    dataset = TokenizedDataset([Example(str(n), "?", context, gold) for n, gold in enumerate(answers)], VECTORS, 6, 2)
    assert batches.build_targets(dataset) == {(0, 0): (0, 0), (0, 1): (4, 5), (1, 0): (0, 0), (1, 1): (0, 0)}


def test_epoch_batches_cover_every_feature_once(demo):
    dataset = TokenizedDataset(demo, VECTORS, 400, 100)
    first, second = (batches.build_epoch_batches(dataset, dataset.features, 48, 0, epoch) for epoch in (0, 1))
    assert sorted(itertools.chain(*first)) == sorted(dataset.features)
    assert first != second
