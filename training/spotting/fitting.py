"""Contrastive training on aligned frames, with one new alignment by the network itself."""

import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

import torch

from training.checkpoints import train_model
from training.spotting.alignment import (
    ColumnEncoder,
    align_strips,
    encode_gradients,
    make_network_encoder,
)
from training.spotting.batches import PairSampler
from training.spotting.network import SpottingNetwork
from training.spotting.strip_file import load_strips

TEXT_WEIGHTS = {
    **{"LND": 21.0, "WOZ": 17.0, "PHR": 2.0, "english1": 8.0, "greek1": 5.0, "greek2": 5.0},
    **{"arabic1": 4.0, "arabic2": 4.0, "arabic3": 4.0},
    **{"chinese1": 2.0, "sheet1": 9.0, "sheet2": 9.0, "sheet3": 9.0},
    **{"typeset1": 3.0, "typeset2": 3.0, "typeset3": 3.0, "capitals": 3.0, "cyrillic": 1.0},
}
STAGE_STEP_COUNTS = (1000, 1400)
"""Each stage starts its learning rate and its optimizers afresh."""
REALIGNMENT_STEP = 700
TEXTS_PER_BATCH = 7
MATCH_SIGMA_PX = 3.0
"""The tolerance for errors of the alignment."""
INVERSE_TEMPERATURE = 12


def compute_match_loss(descriptors: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    """InfoNCE from each frame of the batch's first half to all frames of its second half."""
    first, second = descriptors.chunk(2)
    first = INVERSE_TEMPERATURE * first
    first_positions, second_positions = positions.chunk(2)
    distances = (first_positions[..., None] - second_positions[:, None]).abs() / MATCH_SIGMA_PX
    is_matched = (first_positions >= 0) & (distances.amin(dim=2) < 1)
    matches = first @ second.transpose(1, 2) - distances.clamp(max=8).square() / 2
    losses = (first @ second.flatten(0, 1).T).logsumexp(dim=2) - matches.logsumexp(dim=2)
    return (losses * is_matched).sum() / is_matched.sum().clamp(min=1)


def build_loss_function(
    network: SpottingNetwork, strips_path: Path, text_count: int
) -> Callable[[object], torch.Tensor]:
    """Each call of the result samples a batch, and returns its loss."""
    strips = {
        text: [torch.from_numpy(strip) for strip in text_strips]
        for text, text_strips in load_strips(strips_path).items()
    }

    def build_sampler(encode_columns: ColumnEncoder) -> PairSampler:
        network.eval()
        alignments = {text: align_strips(strips[text], encode_columns) for text in strips}
        network.train()
        shares = {t: round(float(a.is_reliable.float().mean()), 2) for t, a in alignments.items()}
        print(f"reliably aligned: {shares}", flush=True)
        return PairSampler(strips, alignments, TEXT_WEIGHTS)

    sampler, steps = build_sampler(encode_gradients), count()

    def compute_loss(_: object) -> torch.Tensor:
        nonlocal sampler
        if next(steps) == REALIGNMENT_STEP:
            sampler = build_sampler(make_network_encoder(network))
        images, positions = sampler.sample_batch(text_count)
        descriptors = network(images.contiguous(memory_format=torch.channels_last))
        return compute_match_loss(descriptors, positions)

    return compute_loss


if __name__ == "__main__":
    torch.manual_seed(0)
    model = SpottingNetwork().to(memory_format=torch.channels_last)
    loss_function = build_loss_function(model, Path(sys.argv[1]), TEXTS_PER_BATCH)
    for stage, step_count in enumerate(STAGE_STEP_COUNTS, 1):
        train_model(model, loss_function, step_count, Path(f"{sys.argv[2]}-{stage}.npz"))
