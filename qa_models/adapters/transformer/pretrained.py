"""The only calls into transformers' loaders. None may run a model's custom code, unpickle, or use the network."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import nn
from transformers.utils import logging as transformers_logging

from qa_data import InputError
from qa_models.adapters.transformer.files import NO_HEAD_MESSAGE, ModelFiles

_LOAD_LOCK = threading.Lock()  # Building a model in transformers is not thread-safe.


def load_tokenizer(files: ModelFiles) -> Any:
    with _wrap_load(files):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            files.directory, config=_load_config(files), trust_remote_code=False, local_files_only=True
        )
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f"The tokenizer of hf:{files.name} gives no character offsets, so answer spans cannot be located. "
            "Run the model from your own code, as py:MODULE:OBJECT."
        )
    return tokenizer


def load_network(files: ModelFiles, device: torch.device, dtype: torch.dtype) -> nn.Module:
    with _wrap_load(files):
        config = _load_config(files)
        if type(config) not in transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING:
            raise InputError(NO_HEAD_MESSAGE.format(name=files.name))
        if getattr(config, "attention_type", None) == "block_sparse":
            config.attention_type = "original_full"  # BigBird would rebuild its layers this way on every short input.
        architecture = transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING[type(config)]
        # Eager attention can return its weights, and on a CPU is no slower than sdpa.
        network, missing_keys = _build_network(architecture, config, files, "eager", torch.float32)
    if missing_keys:
        if not all(name.startswith(network.base_model_prefix) for name in missing_keys):
            raise InputError(NO_HEAD_MESSAGE.format(name=files.name))
        raise _build_missing_weights_error(files, missing_keys)
    _cast_parameters(network, dtype)
    return network.to(device).eval()


def load_generative_network(files: ModelFiles, device: torch.device, dtype: torch.dtype) -> Any:
    with _wrap_load(files):
        config = _load_config(files)
        if config.is_encoder_decoder:
            architectures = transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        else:
            architectures = transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if type(config) not in architectures:
            raise InputError(f"hf:{files.name} is a {config.model_type} model, which does not generate text from text.")
        architecture = architectures[type(config)]
        attention = "sdpa" if architecture._supports_sdpa else "eager"
        network, missing_keys = _build_network(architecture, config, files, attention, dtype)
    if missing_keys:
        raise _build_missing_weights_error(files, missing_keys)
    return network.to(device).eval()


def summarize_error(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:200]


def _build_network(
    architecture: Any, config: Any, files: ModelFiles, attention: str, dtype: torch.dtype
) -> tuple[Any, list[str]]:
    """Return the network, and the names of the weights that `files` lack."""
    # Given a directory, transformers could load a pickle named by its config, shard index or adapter, and a
    # config can name an attention kernel to download. So pass the tensors and the attention implementation.
    network, loading_info = architecture.from_pretrained(
        None,
        config=config,
        state_dict={name: tensor for path in files.weight_paths for name, tensor in load_file(path).items()},
        attn_implementation=attention,
        dtype=dtype,
        output_loading_info=True,
    )
    return network, sorted(loading_info["missing_keys"])


def _build_missing_weights_error(files: ModelFiles, missing_keys: list[str]) -> InputError:
    return InputError(
        f"hf:{files.name} lacks {len(missing_keys)} weights, such as {missing_keys[0]}. Download or save it again."
    )


def _load_config(files: ModelFiles) -> Any:
    if files.config.get("model_type") not in transformers.CONFIG_MAPPING or "quantization_config" in files.config:
        raise InputError(
            f"hf:{files.name} needs code that is not part of transformers, and such code is never run. "
            "If you trust it, load it in your own module and give py:MODULE:OBJECT."
        )
    return transformers.AutoConfig.from_pretrained(
        files.directory, trust_remote_code=False, local_files_only=True, return_dict=True, output_attentions=False
    )


def _cast_parameters(network: nn.Module, dtype: torch.dtype) -> None:
    """Cast to `dtype`. Buffers (position tables) and the QA head stay in fp32: with bf16 logits, spans would tie."""
    for parameter in network.parameters():
        parameter.data = parameter.data.to(dtype)
    if isinstance(head := getattr(network, "qa_outputs", None), nn.Linear):
        head.float().register_forward_pre_hook(lambda _, inputs: inputs[0].float())


@contextmanager
def _wrap_load(files: ModelFiles) -> Iterator[None]:
    """Load under a lock and without transformers' output, and convert any exception to an `InputError`."""
    with _LOAD_LOCK, _silence_current_thread():
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # Corrupt files raise anything from KeyError to a bare Exception.
            raise InputError(
                f"transformers cannot load hf:{files.name} ({summarize_error(error)}).\n"
                "Check that its config, tokenizer and weights are complete and belong together."
            ) from error


@contextmanager
def _silence_current_thread() -> Iterator[None]:
    """Drop transformers' warnings and progress bars in this thread, without changing the user's settings for them."""
    thread_id = threading.get_ident()

    def is_logged(record: logging.LogRecord) -> bool:
        return record.thread != thread_id or record.levelno >= logging.ERROR

    def create_progress_bar(factory: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if threading.get_ident() == thread_id:
            return factory(*args, **kwargs | {"disable": True})
        return previous_hook(factory, args, kwargs) if previous_hook else factory(*args, **kwargs)

    handlers = list(transformers_logging.get_logger().handlers)
    previous_hook = transformers_logging.set_tqdm_hook(create_progress_bar)
    for handler in handlers:
        handler.addFilter(is_logged)
    try:
        yield
    finally:
        transformers_logging.set_tqdm_hook(previous_hook)
        for handler in handlers:
            handler.removeFilter(is_logged)
