"""The description of an attribution, for the app and the command line."""

from analysis.explanation.attribution import AnswerAttribution
from spanscope.presentation import display

TOP_WORD_COUNT = 10
MAX_SPAN_LENGTH = 60
MAX_COMPLETENESS_ERROR = 0.05


def describe_attribution(attribution: AnswerAttribution, context: str) -> str:
    """Return which score `attribution` explains, and how closely its values sum to the change in that score."""
    text = display.truncate_text(context[slice(*attribution.span)], MAX_SPAN_LENGTH)
    score_name = (
        f"The log-odds of abstaining rather than answering “{text}”"
        if attribution.abstains
        else f"The log-probability of the answer “{text}”"
    )
    score, baseline_score = attribution.score, attribution.baseline_score
    description = (
        f"{score_name} is {score:.2f}, and {baseline_score:.2f} with every word blanked. "
        f"The attributions sum to {attribution.words['attribution'].sum():+.2f}, "
        f"for a difference of {score - baseline_score:+.2f}."
    )
    if attribution.completeness_error > MAX_COMPLETENESS_ERROR:
        description += " The integral did not converge, so the values are approximate."
    if attribution.window_count > 1:
        description += f" This is window {attribution.window + 1} of {attribution.window_count}."
    return description
