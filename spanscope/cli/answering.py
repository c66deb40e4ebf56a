"""The `models`, `ask` and `predict` commands."""

import csv
import io
import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import qa_models
from qa_data import Example, InputError
from qa_data.text.scripts import is_mostly_unspaced
from qa_models.interface import SupportsModelCard, SupportsReview
from qa_models.network.config import PRESETS
from qa_models.runtime.ray_connection import connect_ray
from qa_models.specs import parse_spec
from spanscope.cli import options
from spanscope.cli.attribution import AttributionOption, print_attribution, serialize_attribution
from spanscope.cli.console import print_json, print_notices, print_table, sanitize_terminal_text
from spanscope.cli.loading import check_single_run, load_named_models, open_study


def list_models(output: options.OutputOptions) -> None:
    """List the presets, and which of them ship with trained weights."""
    import pandas as pd

    from analysis.export.cells import Table

    rows = []
    for name, preset in PRESETS.items():
        model = qa_models.load(name) if name in qa_models.list_shipped_names() else None
        parameters = model.get_card().parameters if isinstance(model, SupportsModelCard) else None
        rows.append(
            {"model": name, **preset.network.describe_slots(), "shipped": model is not None, "parameters": parameters}
        )
    if output.as_json:
        print_json(rows)
        return
    weights = [f"{row['parameters']:,} parameters" if row["shipped"] else "not shipped" for row in rows]
    frame = pd.DataFrame(rows).drop(columns=["shipped", "parameters"]).assign(weights=weights)
    print_table(Table(frame.rename(columns=str.capitalize)), output.table_format)


def ask_question(
    model: options.ModelArgument,
    question: Annotated[str, Option(help="The question.")],
    context: Annotated[str, Option(help="The passage.")],
    model_options: options.ModelOptions,
    output: options.OutputOptions,
    with_attribution: AttributionOption = False,
) -> None:
    """Answer one question from one passage."""
    import analysis
    from analysis.explanation.attribution import compute_attribution
    from spanscope.presentation import display

    models = load_named_models([model], model_options)
    check_single_run(models)
    [(name, loaded_model)] = models.items()
    threshold = model_options.get_thresholds([name]).get(name, loaded_model.info.threshold)
    if isinstance(threshold, str):
        raise InputError("--threshold tuned needs a data set. Give a number, such as best_f1_thresh from evaluate.")
    example = Example("question", question, context)
    prediction = analysis.ask(loaded_model, question, context, settings=model_options.build_settings())
    if loaded_model.info.english_only and is_mostly_unspaced([context]):
        print_notices([f"{loaded_model.info.name} supports only English, so its answer to this passage is unreliable."])
    if isinstance(loaded_model, SupportsReview):
        print_notices(loaded_model.review([example]))
    if prediction.reply and prediction.reply.is_truncated:
        print_notices(["The reply was cut off at the token limit. Raise --max-answer-tokens."])
    answer = prediction.answer(threshold)
    attribution = compute_attribution(loaded_model, example, prediction, threshold) if with_attribution else None
    if output.as_json:
        print_json(
            {
                "answer": answer,
                "start": prediction.start if answer else None,
                "end": prediction.end if answer else None,
                "no_answer_probability": prediction.no_answer_probability,
                "no_answer_score": prediction.no_answer_score,
                "best_span": prediction.candidates[0]._asdict(),
                "runners_up": [span._asdict() for span in prediction.runners_up],
                "reply": prediction.reply and prediction.reply._asdict(),
                **({"attribution": serialize_attribution(attribution)} if attribution else {}),
            }
        )
    elif attribution:
        print_attribution(attribution, context, display.format_answer(answer), output.table_format)
    else:
        print(sanitize_terminal_text(display.format_answer(answer)))


def write_predictions(
    model: options.ModelArgument,
    out: Annotated[Path, Option(help="FILE.json for {id: answer}, or FILE.csv for Id,Predicted.")],
    data_options: options.DataOptions,
    address: options.Address = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model's answers. An interrupted run resumes from the cache."""
    write_output = options.prepare_output_file(out, (".json", ".csv"), overwrite)
    with ExitStack() as stack:
        predictor: str | qa_models.Model = model
        if address:
            [spec] = (parse_spec(text) for _, text in data_options.split_models([model]))
            if spec.prefix == "openai":
                raise InputError(f"{model} runs on its server, so there is nothing to distribute. Omit --address.")
            stack.enter_context(connect_ray(address))
            from qa_models.runtime.ray_prediction import ClusterModel

            # Workers cannot read the prompt file, so they receive its text.
            settings = spec.apply_prompt(data_options.build_settings())
            predictor = ClusterModel(str(replace(spec, prompt_path=None)), settings)
        study = open_study([predictor], data_options, check_single_run)
    [model_results] = study.runs.values()
    thresholds = data_options.get_thresholds(study.runs)
    if "tuned" in thresholds.values():  # Each question gets the threshold of the other folds.
        texts = study.results(thresholds, attributes=False, missing="skip")["prediction"].tolist()
    else:
        texts = model_results.list_answers(*study.resolve_thresholds(thresholds).values())
    answers = {example.id: text for example, text in zip(study.data, texts, strict=True) if isinstance(text, str)}
    if out.suffix.lower() == ".json":
        write_output(json.dumps(answers, indent=0).encode())
    else:
        buffer = io.StringIO()
        csv.writer(buffer).writerows([("Id", "Predicted"), *answers.items()])
        write_output(buffer.getvalue().encode())
