"""The characters of `chinese_sheets`, with model-labelled Unicode labels.

    python -m training.units.sheets FONT

checks the labels against the characters of GB 2312 in the font file, and each writer's order.
"""

import argparse
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from samehand.features.directional import extract_directional_elements
from samehand.imaging.ink import Ink
from samehand.io.manifest import ManifestEntry, read_manifest
from samehand.scoring.negatives import compute_squared_distances
from samehand.scoring.whitening import (
    compute_within_scatter,
    fit_lda_projection,
    regularize_covariance,
)
from training.datasets import get_manifest_path

SHEET_LABELS = {
    "sheet1": "时空也极发列子管内本强问共级整派根统毛千和观家下得只先快值低不联于看来大见没员此"
    "何老写型飞义保战求手决质形复反利定都且走圆华无那中海选角成究基又许广地但分消史近"
    "个存其自需九今真效省结很些心作己而象书达",
    "sheet2": "习解美现张取品器四运等族马如装回支去设布包资维动了打所口切给期物带特八有况算表层"
    "片山影步到完更每及准里水图查三南育油放常办你起始当任后土这日必易着重身花务至经能"
    "次全引主开方工改林会同较团建矿王前做头厂",
    "sheet3": "七报他照把进将组认说题识被正采传合少意边她的安场术公么约通是行儿接第听者力江转称"
    "展叫几研该由音车料理或往要化点事般备严际活们价色越向气科量间程率种情命什再指按使"
    "却党面多便路年社交月铁须直感部京机应类思",
    "sheet4": "可非状知造度权断历一住风织局光入道名群县志石院构别国并系例调离容清位深划产百平教"
    "参则克立米济金条节政区劳军青积拉收即周候置六委市集上革众文亲标斯就在验据难关因适"
    "民人相连满出酸处专目府热阶加技农已速元好",
}
"""In reading order, by the manifest's text."""
CELL_PX = 128
GRID_SIZE = 10
_FONT_SIZE_PX = 96
_SHRINKAGE = 0.3
_AXIS_COUNT = 128
_GB2312_LEVEL_1 = range(0xB0, 0xD8), range(0xA1, 0xFF)


def read_sheet_cells(entry: ManifestEntry) -> Iterator[Ink]:
    """The non-empty cells of one sheet. It is rendered from tablet tracks: nothing to clean."""
    mask = cv2.imread(entry.path, cv2.IMREAD_GRAYSCALE) < 128
    cells = mask.reshape(GRID_SIZE, CELL_PX, GRID_SIZE, CELL_PX).swapaxes(1, 2)
    for unit, cell in zip(
        SHEET_LABELS[entry.text], cells.reshape(-1, CELL_PX, CELL_PX), strict=True
    ):
        if cell.any():
            yield Ink(cell, unit=unit)


def _extract_shape_vectors(masks: list[np.ndarray]) -> np.ndarray:
    """Directional elements, normalized so that the stroke width matters little."""
    vectors = np.sqrt(extract_directional_elements(masks))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _render_character(character: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    image = Image.new("L", (CELL_PX, CELL_PX))
    ImageDraw.Draw(image).text((CELL_PX / 2, CELL_PX / 2), character, 255, font, anchor="mm")
    return np.array(image) > 127


def check_labels(
    labels: list[str], vectors: np.ndarray, indices: np.ndarray, font_path: str
) -> None:
    """Let each cell vote for its nearest glyph, and print the labels that do not win the vote."""
    leads, trails = _GB2312_LEVEL_1
    codes = bytes(byte for lead in leads for trail in trails for byte in (lead, trail))
    characters = np.array(list(codes[:-10].decode("gb2312")))  # Five codes are unassigned.
    font = ImageFont.truetype(font_path, _FONT_SIZE_PX)
    glyphs = _extract_shape_vectors([_render_character(c, font) for c in characters])
    # The projection uses only the cells' positions on the sheets, and not their labels.
    within, total = (
        np.divide(*compute_within_scatter(vectors, groups)) for groups in (indices, 0 * indices)
    )
    axes = fit_lda_projection(regularize_covariance(within, _SHRINKAGE), total, _AXIS_COUNT)
    cells, glyphs = (((side - side.mean(axis=0)) @ axes) for side in (vectors, glyphs))
    glyphs /= np.linalg.norm(glyphs, axis=1, keepdims=True)
    ranks = []
    for index, label in enumerate(labels):
        similarities = cells[indices == index] @ glyphs.T
        votes = np.bincount(similarities.argmax(axis=1), minlength=len(glyphs))
        ranking = characters[np.lexsort([-similarities.mean(axis=0), -votes])].tolist()
        ranks.append(ranking.index(label) + 1)
        if ranks[-1] > 1:
            print(f"{label}: rank {ranks[-1]}, after {''.join(ranking[: min(ranks[-1] - 1, 3)])}")
    print(f"Of {len(glyphs)} glyphs, the label wins for {ranks.count(1)} of {len(labels)} cells.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font", help="a font file with simplified Chinese characters")
    font_path = parser.parse_args().font
    cells = [
        (entry.writer, ink)
        for entry in read_manifest(get_manifest_path("chinese_sheets"), ("train", "calibration"))
        for ink in read_sheet_cells(entry)
    ]
    vectors = _extract_shape_vectors([ink.mask for _, ink in cells])
    labels, indices = np.unique([ink.unit for _, ink in cells], return_inverse=True)
    means = np.array([vectors[indices == index].mean(axis=0) for index in range(len(labels))])
    check_labels(labels.tolist(), vectors, indices, font_path)
    is_nearest = compute_squared_distances(vectors, means).argmin(axis=1) == indices
    writers, writer_indices = np.unique([writer for writer, _ in cells], return_inverse=True)
    agreement = np.bincount(writer_indices, is_nearest) / np.bincount(writer_indices)
    print(f"{len(cells)} cells of {len(labels)} labels; nearest their label's mean:")
    print(f"{is_nearest.mean():.1%} of all; the lowest writers:")
    print(*(f"{writers[i]} {agreement[i]:.1%}" for i in agreement.argsort()[:5]), sep="\n")


if __name__ == "__main__":
    main()
