"""The training loop that every network shares: seeded, resumable, and free of pickles."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from training.datasets import save_arrays

CHECKPOINT_STEPS = 500
HAS_BFLOAT16 = any(
    supported for name, supported in torch.cpu.get_capabilities().items() if "bf16" in name
)
LEARNING_RATES = (0.012, 0.003)
"""For Muon, then AdamW."""
MUON_WEIGHT_DECAY = 0.05
ADAMW_WEIGHT_DECAY = 0.02
WARMUP_STEPS = 100
DECAY_START = 1.005


def use_mixed_precision() -> torch.autocast:
    """bfloat16 is several times faster where the processor has it, and far slower elsewhere."""
    return torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16)


class Muon(torch.optim.Optimizer):
    """Momentum with each convolution's update made orthogonal (Jordan et al. 2024)."""

    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        group = self.param_groups[0]
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.1)
            update = weight.grad.lerp(momentum, 0.9).flatten(1)
            update = update.bfloat16() if HAS_BFLOAT16 else update
            is_tall = update.shape[0] > update.shape[1]
            matrix = (update.T if is_tall else update) / (update.norm() + 1e-7)
            for _ in range(5):
                gram = matrix @ matrix.T
                matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
            gain = max(1, update.shape[0] / update.shape[1]) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(
                (matrix.T if is_tall else matrix).reshape(weight.shape), alpha=group["lr"] * gain
            )


def _save_checkpoint(path: Path, step: int, model: nn.Module, optimisers: list) -> None:
    arrays = {f"model/{name}": value.numpy() for name, value in model.state_dict().items()}
    for optimiser_index, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            arrays |= {
                f"{optimiser_index}/{index}/{key}": value.numpy() for key, value in state.items()
            }
    save_arrays(path, arrays | {"step": np.array(step)})


def restore_checkpoint(path: Path, model: nn.Module, optimisers: tuple | list = ()) -> int:
    """Load a checkpoint, and return how many steps it had taken."""
    with np.load(path) as stored:
        arrays = {name: torch.from_numpy(stored[name]) for name in stored.files}
    model.load_state_dict({name: arrays[f"model/{name}"] for name in model.state_dict()})
    for optimiser_index, optimiser in enumerate(optimisers):
        state: dict = {}
        for name, value in arrays.items():
            if name.startswith(f"{optimiser_index}/"):
                _, index, key = name.split("/")
                state.setdefault(int(index), {})[key] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(arrays["step"])


def train_model(
    model: nn.Module,
    compute_loss: Callable[[np.random.Generator], torch.Tensor],
    steps: int,
    checkpoint: Path,
    rate_scale: float = 1,
) -> None:
    """Minimise `compute_loss`, which samples one batch. Steps are seeded, so runs resume."""
    convolutions = [weight for weight in model.parameters() if weight.ndim == 4][1:]
    other_parameters = [
        weight for weight in model.parameters() if all(weight is not c for c in convolutions)
    ]
    convolutions = [weight for weight in convolutions if weight.requires_grad]
    rates = [rate * rate_scale for rate in LEARNING_RATES]
    optimisers = [
        Muon(convolutions, rates[0], weight_decay=MUON_WEIGHT_DECAY),
        torch.optim.AdamW(other_parameters, rates[1], weight_decay=ADAMW_WEIGHT_DECAY),
    ]
    completed_steps = (
        restore_checkpoint(checkpoint, model, optimisers) if checkpoint.exists() else 0
    )
    model.train()
    losses = []
    for step in range(completed_steps + 1, steps + 1):
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(
                step / WARMUP_STEPS, DECAY_START - step / steps
            )
            optimiser.zero_grad()
        loss = compute_loss(np.random.default_rng([0, step]))
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            _save_checkpoint(checkpoint, step, model, optimisers)
            print(
                f"{checkpoint.stem}: step {step} of {steps}, loss {np.mean(losses):.3f}", flush=True
            )
            losses = []
    model.eval()
