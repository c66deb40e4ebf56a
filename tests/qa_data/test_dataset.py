def test_sample_depends_only_on_seed(demo):
    assert demo.sample(30).examples == demo.sample(30).examples != demo.sample(30, seed=1).examples
    assert (len(demo.sample(30)), demo.sample(30).name) == (30, "a sample of demo")


def test_sample_one_per_passage_is_seeded_nested_and_order_independent(demo):
    sample = demo.sample(one_per_passage=True)
    assert [example.context for example in sample] == list(demo.passages)
    assert sample.examples != demo.sample(seed=1, one_per_passage=True).examples
    assert demo.subset("reversed", reversed(demo)).sample(one_per_passage=True).examples == sample.examples[::-1]
    small_ids, large_ids = (demo.sample(size, one_per_passage=True).positions.keys() for size in (3, 6))
    assert len(small_ids) == 3
    assert small_ids < large_ids < sample.positions.keys()
