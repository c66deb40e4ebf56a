import string

import pytest
import torch

import qa_models
from qa_data import Example
from qa_models import Settings

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")

FP32_SETTINGS = Settings(precision="fp32")
SHORT_EXAMPLE = Example("short", "who won?", "ann won a big cup, so bo lost.")
LONG_EXAMPLE = Example("long", "who won?", " ".join(f"w{index}" for index in range(100)))
CHARACTERS = string.ascii_lowercase + string.digits
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *CHARACTERS,
    *(f"##{character}" for character in CHARACTERS),
    *"?.,[]",
]
TINY_CONFIG = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}


def save_tiny_model(
    model_directory,
    model_type="bert",
    auto_class=transformers.AutoModelForQuestionAnswering,
    seed=0,
    config=TINY_CONFIG,
    **save_options,
):
    """Save random weights and one subword per character. The window is 96 subwords; overlap and question are 32."""
    torch.manual_seed(seed)
    sizes = {"vocab_size": len(VOCABULARY), "max_position_embeddings": 98, "initializer_range": 0.3, "pad_token_id": 0}
    auto_class.from_config(transformers.AutoConfig.for_model(model_type, **sizes | config)).save_pretrained(
        model_directory, **save_options
    )
    transformers.BertTokenizer(vocab={subword: index for index, subword in enumerate(VOCABULARY)}).save_pretrained(
        model_directory
    )
    return model_directory


def load_transformer(target, settings=FP32_SETTINGS):
    return qa_models.load(f"hf:{target}", settings)
