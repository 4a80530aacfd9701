"""Train the embedding network for characters, words and signatures.

    python -m training.units.network

Each batch holds groups of writers of one text, so that the network discriminates writers and not
texts. Augmentation mirrors or shears a whole group to synthesize a text, and warps each writer's
samples to synthesize a writer.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from samehand.features.skeleton_points import CHANNELS, SkeletonPoints, render_canvas
from samehand.features.unit_network import CANVAS, NETWORK_FILE
from samehand.population.archive import BUNDLED_DIRECTORY
from training.checkpoints import train_model, use_mixed_precision
from training.unit_data import (
    HELD_OUT_UNITS,
    SIGNATURE_SETS,
    TEXT_SETS,
    UNIT_CACHE_DIRECTORY,
)
from training.units.points import load_points

STEPS = 3400
CHECKPOINT = UNIT_CACHE_DIRECTORY / "network.npz"
WRITERS_PER_BATCH = {
    "chinese_characters": 16,
    "arabic_words": 9,
    "cedar_and": 48,
    "crossmedia_signatures": 7,
    "cedar_signatures": 5,
    "dutch_signatures": 4,
}
SUBSAMPLED_SETS = ("chinese_characters", "cedar_and")
"""Their skeletons are short, so half of the points suffice."""
WRITER_WARP = 0.05
SAMPLE_WARP = 0.025
WIDTH_GAIN_RANGE = (0.4, 1.4)
LOGIT_SCALE = 6
LOG_VARIANCE_PENALTY = 4
TEXT_WARP_PROBABILITY = 0.7
TRANSPOSE_PROBABILITY = 0.4
TEXT_WARP = 0.08
FIRST_FORGER_ID = 100


def _build_conv_block(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UnitNetwork(nn.Module):
    """Maps canvases to a unit embedding, a writer embedding and the former's log variance.

    The attribute names are checkpoint keys: `form`, `hand` and `doubt` are those three heads.
    """

    def __init__(self) -> None:
        super().__init__()
        self.skeleton = nn.Sequential(
            _build_conv_block(CHANNELS, 32),
            _build_conv_block(32, 48, 2),
            _build_conv_block(48, 64),
            _build_conv_block(64, 96, 2),
        )
        self.letters = _build_conv_block(96, 96)
        self.whole = _build_conv_block(96, 128, 2)
        self.layout = _build_conv_block(128, 32, size=1)
        self.form = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(32 * 18 + 224, 96, bias=False), nn.BatchNorm1d(96)
        )
        self.hand = nn.Sequential(nn.Linear(224, 48, bias=False), nn.BatchNorm1d(48))
        self.doubt = nn.Linear(224, 1)

    def forward(self, canvases: torch.Tensor) -> tuple[torch.Tensor, ...]:
        local_features = self.letters(self.skeleton(canvases.permute(0, 3, 1, 2)))
        global_features = self.whole(local_features)
        pooled = torch.cat([local_features.mean((2, 3)), global_features.mean((2, 3))], dim=1)
        unit_embedding = self.form(
            torch.cat([self.layout(global_features).flatten(1), pooled], dim=1)
        )
        return unit_embedding, self.hand(pooled), torch.tanh(self.doubt(pooled) / 2)


def _sample_complex_normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def warp_points(batch: SkeletonPoints, weights: np.ndarray) -> SkeletonPoints:
    """Displace every point by a smooth field, given by six complex `weights` per sample."""
    x, y = batch.points.real, batch.points.imag
    w = weights.astype(np.complex64).T[..., None]
    sin_x, cos_x, sin_y, cos_y = np.sin(2 * x), np.cos(2 * x), np.sin(2 * y), np.cos(2 * y)
    displacement = (
        w[0] * x + w[1] * y + (w[2] * sin_x + w[3] * cos_x + w[4] * sin_y + w[5] * cos_y) / 4
    )
    derivative_x = w[0] + (w[2] * cos_x - w[3] * sin_x) / 2
    derivative_y = w[1] + (w[4] * cos_y - w[5] * sin_y) / 2

    def transform_directions(vectors: np.ndarray) -> np.ndarray:
        transformed = vectors + derivative_x * vectors.real + derivative_y * vectors.imag
        return transformed * (np.abs(vectors) / (np.abs(transformed) + 1e-6))

    return replace(
        batch,
        points=batch.points + displacement,
        tangents=transform_directions(batch.tangents),
        centroid_offsets=transform_directions(batch.centroid_offsets),
    )


class GroupSampler:
    """Samples augmented batches from one dataset's train writers."""

    def __init__(self, dataset: str) -> None:
        self.dataset = dataset
        self.data = load_points(dataset)
        self.genuine = defaultdict(list)
        self.forged = defaultdict(list)
        selected = (self.data["splits"] == "train") & ~np.isin(
            self.data["units"], HELD_OUT_UNITS.get(dataset, ())
        )
        for row in np.flatnonzero(selected):
            rows = self.forged if self.data["forgeries"][row] else self.genuine
            rows[self.data["writers"][row], self.data["units"][row]].append(row)
        self.units = sorted({unit for _, unit in self.genuine})
        self.writers = [
            writer
            for writer in sorted({writer for writer, _ in self.genuine})
            if all(
                len(set(self.data["documents"][self.genuine[writer, u]])) > 1 for u in self.units
            )
        ]

    def _sample_document_pair(self, rows: list[int], rng: np.random.Generator) -> list[int]:
        documents = self.data["documents"]
        first = rows[rng.integers(len(rows))]
        others = [row for row in rows if documents[row] != documents[first]]
        return [first, others[rng.integers(len(others))]]

    def sample_batch(
        self, rng: np.random.Generator
    ) -> tuple[SkeletonPoints, np.ndarray, np.ndarray]:
        """Return points, writer ids and text ids. Each forgery has a unique writer id."""
        writers = rng.choice(self.writers, WRITERS_PER_BATCH[self.dataset], replace=False)
        rows, writer_ids, texts = [], [], []
        for text, unit in enumerate(rng.permutation(self.units)[:2]):
            for writer_id, writer in enumerate(writers):
                forged = self.forged[writer, unit]
                sampled = self._sample_document_pair(self.genuine[writer, unit], rng)
                sampled += list(rng.choice(forged, 2, replace=False)) if forged else []
                rows += sampled
                writer_ids += [writer_id] * len(sampled)
                texts += [text] * len(sampled)
        stride = 2 if self.dataset in SUBSAMPLED_SETS else 1
        first = rng.integers(stride)
        points, tangents, centroid_offsets, stroke_width_deviations = (
            self.data[name][rows, first::stride]
            for name in ("points", "tangents", "centroid_offsets", "stroke_width_deviations")
        )
        width_gains = rng.uniform(*WIDTH_GAIN_RANGE, (len(rows), 1)).astype(np.float32)
        batch = SkeletonPoints(
            points,
            tangents,
            centroid_offsets,
            stroke_width_deviations * width_gains,
            self.data["length"][rows],
        )
        writer_warps = _sample_complex_normal(rng, len(writers), 6)[writer_ids] * WRITER_WARP
        batch = warp_points(
            batch, writer_warps + _sample_complex_normal(rng, len(rows), 6) * SAMPLE_WARP
        )
        if rng.random() < TEXT_WARP_PROBABILITY:
            batch = warp_points(batch, self._sample_text_warp(rng))
        writer_ids = np.where(
            self.data["forgeries"][rows], FIRST_FORGER_ID + np.arange(len(rows)), writer_ids
        )
        return batch, writer_ids, np.array(texts)

    def _sample_text_warp(self, rng: np.random.Generator) -> np.ndarray:
        axes = np.array([1, 1j]) * rng.choice([-1, 1], 2) * [np.exp(rng.normal(0, 0.2)), 1]
        if self.dataset == "chinese_characters" and rng.random() < TRANSPOSE_PROBABILITY:
            axes = axes[::-1]
        weights = _sample_complex_normal(rng, 1, 6) * TEXT_WARP
        weights[0, :2] += axes - [1, 1j]
        return weights


def _compute_contrastive_loss(
    vectors: torch.Tensor,
    log_variances: torch.Tensor,
    is_target: np.ndarray,
    is_nontarget: np.ndarray,
) -> torch.Tensor:
    """Sum a ranking loss of targets over non-targets and a logistic loss at one threshold."""
    squares = vectors.square().sum(dim=1)
    distances = (squares[:, None] + squares - 2 * vectors @ vectors.T) / vectors.shape[1]
    variances = (log_variances.exp() + log_variances.exp().T) / 2
    logits = (
        LOGIT_SCALE - LOGIT_SCALE * distances / variances - LOG_VARIANCE_PENALTY * variances.log()
    )
    is_target, is_nontarget = torch.from_numpy(is_target), torch.from_numpy(is_nontarget)
    nontarget_logits = logits.masked_fill(~is_nontarget, -1e4).logsumexp(dim=1, keepdim=True)
    ranking = functional.softplus(nontarget_logits - logits)[is_target].mean()
    return (
        ranking
        + functional.softplus(-logits[is_target]).mean() / 2
        + (functional.softplus(logits[is_nontarget]).mean() / 2)
    )


def compute_batch_loss(
    model: UnitNetwork, samplers: list[GroupSampler], rng: np.random.Generator
) -> torch.Tensor:
    sampled = [sampler.sample_batch(rng) for sampler in samplers]
    canvases = np.concatenate([render_canvas(batch, CANVAS) for batch, _, _ in sampled])
    with use_mixed_precision():
        unit_embedding, writer_embedding, log_variance = model(
            torch.from_numpy(canvases).float().contiguous()
        )
    sizes = [len(writer_ids) for _, writer_ids, _ in sampled]
    loss = torch.zeros(())
    for (_, writer_ids, texts), unit_embeddings, writer_embeddings, log_variances in zip(
        sampled,
        *(
            output.float().split(sizes)
            for output in (unit_embedding, writer_embedding, log_variance)
        ),
        strict=True,
    ):
        same_writer, same_text = writer_ids[:, None] == writer_ids, texts[:, None] == texts
        is_target = same_writer & same_text & ~np.eye(len(writer_ids), dtype=bool)
        loss = loss + len(writer_ids) * _compute_contrastive_loss(
            unit_embeddings, log_variances, is_target, ~same_writer & same_text
        )
        if texts.any():
            loss = (
                loss
                + len(writer_ids)
                * _compute_contrastive_loss(
                    writer_embeddings,
                    0 * log_variances,
                    same_writer & ~same_text,
                    ~same_writer & ~same_text,
                )
                / 2
            )
    return loss / sum(sizes)


def export_onnx(model: UnitNetwork) -> None:
    torch.onnx.export(
        model.eval().to(memory_format=torch.contiguous_format),
        (torch.zeros(2, *CANVAS, CHANNELS),),
        str(BUNDLED_DIRECTORY / NETWORK_FILE),
        input_names=["canvases"],
        output_names=["form", "hand", "doubt"],
        dynamic_axes={name: {0: "batch"} for name in ("canvases", "form", "hand", "doubt")},
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    steps = parser.parse_args().steps
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = UnitNetwork().to(memory_format=torch.channels_last)
    samplers = [GroupSampler(dataset) for dataset in TEXT_SETS + SIGNATURE_SETS]
    train_model(model, lambda rng: compute_batch_loss(model, samplers, rng), steps, CHECKPOINT)
    export_onnx(model)


if __name__ == "__main__":
    main()
