"""The settings of the reranker that are not part of its network. A checkpoint stores them."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Interval

Fraction = Annotated[float, Interval(ge=0, le=1)]


@dataclass(frozen=True)
class RerankingConfig:
    """The defaults are the values that checkpoint format 3 implies. `weight` and the margins were tuned on dev-tune."""

    excerpt_tokens: Annotated[int, Ge(1)] = 55
    """The minimum length of an excerpt. With the null token it is a multiple of 8, so most need no padding."""
    fraction_before: Fraction = 0.75
    """The fraction of the added tokens that precede the sentence, where most antecedents are."""
    weight: Fraction = 0.4
    """The weight of the reranker's log-probabilities."""
    full_weight_margin: Annotated[float, Ge(0)] = 1.0
    zero_weight_margin: Annotated[float, Ge(0)] = 1.5
    """`weight` falls linearly to 0 between these log-probability margins of the main network's top two outcomes."""

    def __post_init__(self) -> None:
        if self.zero_weight_margin <= self.full_weight_margin:
            raise ValueError(
                f"zero_weight_margin={self.zero_weight_margin} must exceed full_weight_margin={self.full_weight_margin}"
            )


DEFAULT_RERANKING = RerankingConfig()
