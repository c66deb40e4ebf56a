import numpy as np
import pytest

import qa_data
from qa_data import InputError
from qa_models.training.vector_sources import build_table


def test_build_table_reads_glove_and_spacy(tmp_path):
    import spacy

    (tmp_path / "glove.txt").write_text("3 2\nthe 1 0\n. . . 0 1\nMill 0.5 -1\n")
    pipeline = spacy.blank("en")
    for word, vector in (("the", [1, 0]), ("Mill", [0.5, -1])):
        pipeline.vocab.set_vector(word, np.array(vector, np.float32))
    pipeline.to_disk(tmp_path / "pipeline")
    for source in ("glove.txt", "pipeline"):
        table = build_table(str(tmp_path / source), [])
        assert table.lookup_vectors(np.array([table.rows["mill"]]))[0] == pytest.approx([0.5, -1], abs=0.01)
    with pytest.raises(InputError, match="on each line"):
        build_table(str(qa_data.resolve_dataset_path("demo")), [])
