import gzip
import re
from pathlib import Path

import pytest

from qa_data import Answer
from qa_data.io import limits
from qa_data.readers import read_dataset

FORMATS_PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["squad.json", "rows.jsonl", "mrqa.jsonl", "questions.csv"])
@pytest.mark.parametrize("is_gzipped", [False, True])
def test_read_dataset_reads_documented_examples(write_file, name, is_gzipped):
    content = re.search(rf"^`{name}`\n\n```\w+\n(.*?)```", FORMATS_PAGE, re.DOTALL | re.MULTILINE)[1].encode()
    dataset = read_dataset(
        write_file(gzip.compress(content), f"{name}.gz") if is_gzipped else write_file(content, name)
    )
    assert dataset[0][:4] == ("1", "When do bees dance?", "Bees dance at noon.", (Answer("at noon", 11),))
    assert [example.answers for example in dataset[1:]] == ([] if name == "mrqa.jsonl" else [()])


def test_formats_page_states_actual_limits():
    assert re.findall(r"\| ([\d,]+)(?: MB| characters)? \|", FORMATS_PAGE) == [
        f"{limit:,}"
        for limit in (
            limits.MAX_FILE_BYTES // 10**6,
            limits.MAX_ROWS,
            limits.MAX_PASSAGE_CHARACTERS,
            limits.MAX_QUESTION_CHARACTERS,
            limits.MAX_PUNCTUATION_RUN,
        )
    ]
