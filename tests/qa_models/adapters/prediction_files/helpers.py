import json
from pathlib import Path

import qa_models
from qa_data import Example

REPOSITORY_ROOT = Path(qa_models.__file__).parents[1]
EXAMPLES = [Example(key, "When?", "Bees dance at noon.") for key in ("1", "2")]
UNTHRESHOLDED_ANSWERS = {"1": "at noon", "2": "noon"}
NULL_ODDS = {"1": -4.0, "2": 3.0}
N_BEST_LISTS = {
    "1": [
        {"text": "at noon", "probability": 0.6},
        {"text": "noon", "probability": 0.3},
        {"text": "", "probability": 0.1},
    ],
    "2": [{"text": "", "probability": 0.8}, {"text": "noon", "probability": 0.2}],
}


def write_files(directory, files):
    """Write `files`, a mapping from name to text or JSON value, and return the first path."""
    for name, content in files.items():
        (directory / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return directory / next(iter(files))


def predict_answers(model, examples=EXAMPLES):
    return [prediction and prediction.answer(model.info.threshold) for prediction in model.predict(examples)]
