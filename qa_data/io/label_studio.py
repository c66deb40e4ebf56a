"""Label Studio's JSON export as flat records."""

from typing import Any

from qa_data.io.columns import ID_NAMES, QUESTION_NAMES, get_field, match_columns

ANSWER_FIELD = "annotated_answers"


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def flatten_task(task: dict[str, Any]) -> dict[str, Any]:
    """Return the task's data, its id unless the data has one, and the answers of its submitted annotations."""
    record = dict(task["data"])
    if "id" in task and not match_columns(record, {"id": ID_NAMES}):
        record = {"id": task["id"], **record}
    submitted = [annotation for annotation in task["annotations"] if not get_field(annotation, "was_cancelled")]
    if submitted:
        results = [get_field(annotation, "result") for annotation in submitted]
        regions = [region for result in results if isinstance(result, list) for region in result]
        record[ANSWER_FIELD] = [answer for region in regions for answer in _extract_answers(region)]
    return record


def _extract_answers(region: Any) -> list[Any]:
    """Return a span marked in the passage, or the texts typed into a text area that is named as an answer."""
    text = get_field(region, "value.text")
    if isinstance(text, list):
        return text if "answer" in str(get_field(region, "from_name")).lower() else []
    if text is None or get_field(region, "to_name") in QUESTION_NAMES:
        return []
    return [{"text": text, "answer_start": get_field(region, "value.start")}]
