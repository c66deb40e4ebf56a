"""A network with its optimizers, and the data-parallel training step."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from qa_data import InputError
from qa_models.checkpoint.weights import Weights
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import Feature, TokenizedDataset
from qa_models.network.layers.dropout import dropout_generator
from qa_models.network.model import QANetwork
from qa_models.runtime.cpu import map_parallel
from qa_models.runtime.device import select_device, select_dtype
from qa_models.training.muon import Muon
from qa_models.training.recipe import Recipe

MIN_SHARD_SIZE = 8
SHARD_TOKENS = {"cpu": 7_000, "cuda": 100_000, "mps": 28_000}  # Sharding long passages bounds memory.


class Learner:
    def __init__(
        self, config: NetworkConfig, vector_size: int, recipe: Recipe, cores: int, device: str = "auto"
    ) -> None:
        self.recipe, self.device = recipe, select_device(device)
        self.cores = cores if self.device.type == "cpu" else 1
        self.dtype = select_dtype(recipe.precision, self.device)
        with torch.random.fork_rng(devices=[]):  # Leaves the caller's random state unchanged.
            torch.default_generator.manual_seed(recipe.seed)
            self.network = QANetwork(config, vector_size).to(self.device).train()
        self.parameters = dict(self.network.named_parameters())
        self.averages = {
            name: parameter.detach().clone() for name, parameter in self.parameters.items() if recipe.average_decay
        }
        self.optimizers = self._build_optimizers()

    def run_step(
        self, dataset: TokenizedDataset, targets: dict[Feature, tuple[int, int]], step: int, learning_rate: float
    ) -> float:
        """Update the weights on the batch `targets`, and return its mean NLL."""
        features, parameters = list(targets), list(self.parameters.values())
        token_count = len(features) * max(map(dataset.get_length, features))
        shards_per_core = math.ceil(token_count / (SHARD_TOKENS[self.device.type] * self.cores))
        shard_size = max(MIN_SHARD_SIZE, math.ceil(len(features) / (shards_per_core * self.cores)))

        def compute_gradients(start_index: int) -> tuple[float, tuple[Tensor, ...]]:
            shard = features[start_index : start_index + shard_size]
            seed = np.random.SeedSequence([self.recipe.seed, step, start_index]).generate_state(1)[0]
            dropout_generator.set(torch.Generator().manual_seed(int(seed)))
            positions = torch.tensor([targets[feature] for feature in shard], device=self.device)  # (B, 2)
            # Threads share autocast's weight cache, which would make rounding depend on thread scheduling.
            with torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16, cache_enabled=False):
                log_probabilities, _ = self.network(dataset.build_batch(shard, self.device))  # (B, 2, N)
            loss = -log_probabilities.gather(2, positions[:, :, None]).sum() / len(features)
            gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
            return loss.item(), gradients  # `item` synchronizes with a GPU, so it comes last.

        shards = map_parallel(compute_gradients, range(0, len(features), shard_size), self.device, self.cores)
        loss = sum(shard_loss for shard_loss, _ in shards)

        def reduce_gradients(_: None) -> float:
            for parameter, *gradients in zip(parameters, *(gradients for _, gradients in shards), strict=True):
                parameter.grad = sum(gradients[1:], gradients[0])
            return nn.utils.clip_grad_norm_(parameters, self.recipe.gradient_clip).item()

        [gradient_norm] = map_parallel(reduce_gradients, [None], self.device, self.cores)
        if not math.isfinite(loss + gradient_norm):
            raise InputError(
                f"Training stopped at step {step + 1}: the loss ({loss:g}) or the gradient norm ({gradient_norm:g}) is "
                "no longer finite. The last saved checkpoint is unchanged. "
                "Try a lower learning_rate, or precision=fp32."
            )

        def step_optimizer(optimizer: torch.optim.Optimizer) -> None:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()

        map_parallel(step_optimizer, self.optimizers, self.device, self.cores)
        decay = min(self.recipe.average_decay, (1 + step) / (10 + step))  # Warm-up of the moving average.
        for name, average in self.averages.items():
            average.lerp_(self.parameters[name].detach(), 1 - decay)
        return loss

    def load_weights(self, weights: Weights) -> None:
        slots = ("weight", "average") if self.averages else ("weight",)
        self.load_state(
            {f"{slot}/{name}": torch.from_numpy(weights[name]) for slot in slots for name in self.parameters}
        )

    def get_weights(self) -> Weights:
        """Return a copy of the weights to validate and save: the moving average, if there is one."""
        tensors = self.averages or self.parameters
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    def get_state(self) -> dict[str, Tensor]:
        """Return the weights, averages and optimizer state, keyed by parameter so that the core count may change."""
        state = {f"weight/{name}": parameter.detach() for name, parameter in self.parameters.items()}
        state |= {f"average/{name}": average for name, average in self.averages.items()}
        for name, parameter in self.parameters.items():
            for optimizer in self.optimizers:
                state |= {f"{slot}/{name}": value for slot, value in optimizer.state.get(parameter, {}).items()}
        return {key: value.cpu().contiguous() for key, value in state.items()}

    def load_state(self, state: dict[str, Tensor]) -> None:
        optimizers = {
            parameter: optimizer for optimizer in self.optimizers for parameter in optimizer.param_groups[0]["params"]
        }
        for key, value in state.items():
            slot, name = key.split("/")
            parameter = self.parameters[name]
            if slot == "weight":
                parameter.detach().copy_(value)
            elif slot == "average":
                self.averages[name].copy_(value)
            else:
                optimizers[parameter].state[parameter][slot] = value if slot == "step" else value.to(self.device)

    def _build_optimizers(self) -> list[torch.optim.Optimizer]:
        """Each Muon matrix gets a separate optimizer, so that the cores can step them in parallel."""
        recipe = self.recipe
        if recipe.optimiser == "adadelta":
            return [torch.optim.Adadelta(self.parameters.values(), weight_decay=recipe.weight_decay)]
        embeddings = {module.weight for module in self.network.modules() if isinstance(module, nn.Embedding)}
        parameters = sorted(self.parameters.values(), key=lambda parameter: -parameter.numel())
        matrices = dict.fromkeys(
            parameter
            for parameter in parameters
            if parameter.ndim == 2 and min(parameter.shape) > 8 and parameter not in embeddings
        )
        return [
            *(Muon(matrix, recipe.weight_decay, self.dtype) for matrix in matrices),
            torch.optim.AdamW([parameter for parameter in parameters if parameter not in matrices], weight_decay=0),
        ]
