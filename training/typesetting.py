"""Synthetic print, stamps and drawings, as uint8 ink images: 255 where it covers the paper.

The fonts, words and photographs come from these Debian packages:

    apt-get install culmus fonts-{breip,bwht,cabin,comic-neue,crosextra-caladea,crosextra-carlito} \
      fonts-{dancingscript,dejavu-core,dkg-handwriting,dustin,ebgaramond,ecolier-court} \
      fonts-{femkeklaver,freefont-ttf,hosny-amiri,humor-sans,inconsolata,joscelyn,kacst-one} \
      fonts-{kaushanscript,kristi,lato,liberation,linuxlibertine,noto-core,oldstandard} \
      fonts-{rufscript,sjfonts,urw-base35,vollkorn,wqy-microhei} \
      lomiri-wallpapers-16.04 mate-backgrounds wamerican
"""

import unicodedata
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SYSTEM_DATA_DIRECTORY = Path("/usr/share")

# Code points of each script's letters. Kannada stays out of all training, and Telugu with it.
LETTERS = {
    "Greek": (0x3B1, 0x3C9),
    "Cyrillic": (0x430, 0x44F),
    "Hebrew": (0x5D0, 0x5EA),
    "Arabic": (0x627, 0x63A, 0x641, 0x64A),
    "Chinese": (0x4E00, 0x6FFF),
    "Japanese": (0x3042, 0x3093),
    "Korean": (0xAC00, 0xD7A3),
    "Armenian": (0x561, 0x586),
    "Georgian": (0x10D0, 0x10F0),
    "Ethiopic": (0x1200, 0x1247),
    "Thai": (0xE01, 0xE2E),
    "Khmer": (0x1780, 0x17A2),
    "Myanmar": (0x1000, 0x1021),
    "Sinhala": (0xD9A, 0xDBB),
    "Devanagari": (0x915, 0x939),
    "Bengali": (0x995, 0x9B9),
    "Gurmukhi": (0xA15, 0xA39),
    "Gujarati": (0xA95, 0xAB9),
    "Tamil": (0xB95, 0xBB9),
    "Malayalam": (0xD15, 0xD39),
}
_WITH_VOWEL_SIGNS = ("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Tamil", "Malayalam")

# Patterns of file names, by script. No held-out font is ever trained on.
TRAINING_FONTS = {
    "Latin": "Liberation* DejaVu* Free* Nimbus* C059* URW* Z003* Lato-[RLIBT]* EBGaramond12-[RI]* "
    "ComicNeue* Dustismo* dustismo* NotoSerif-* NotoSans-*",
    "Greek": "Liberation* Free*",
    "Cyrillic": "Liberation* Free* NotoSerif-*",
    "Hebrew": "DavidCLM* FrankRuehl* Miriam* NotoSansHebrew-* NotoRashi*",
    "Arabic": "Amiri-* NotoSansArabic-* NotoKufi* NotoNastaliq* DejaVuSans.*",
    **dict.fromkeys(("Chinese", "Japanese", "Korean"), "wqy-microhei*"),
    **{script: f"NotoS*{script}-*" for script in list(LETTERS)[7:]},
}
HELD_OUT_FONTS = {
    "Latin": "Carlito* Caladea* Cabin* Vollkorn* LinLibertine_R* LinBiolinum_R* P052* "
    "Inconsolata* OldStandard*",
    "Greek": "Carlito* LinLibertine_R.*",
    "Cyrillic": "Carlito* OldStandard*",
    "Hebrew": "Hadasim* KeterYG* Shofar*",
    "Arabic": "NotoNaskhArabic-* KacstOne*",
}
TRAINING_HANDWRITING_FONTS = (
    "dkg*.ttf BecauseWe[BLO]* Breip* Delphine* Domestic* Ecolier* Joscelyn* Kaushan* It_wasn* "
    "Junkyard* MarkedFool*"
)
HELD_OUT_HANDWRITING_FONTS = (
    "BecauseWe[MC]* SteveHand* Kristi* Humor-Sans* Rufscript* femkeklaver* DancingScript*"
)
TRAINING_PHOTOS = "mate/nature/*.jpg"
HELD_OUT_PHOTOS = "*_by_*.jpg"


@cache
def find_fonts(patterns: str) -> list[Path]:
    paths = sorted((SYSTEM_DATA_DIRECTORY / "fonts").rglob("*.[ot]t[fc]"))
    matches = [path for path in paths if any(path.match(pattern) for pattern in patterns.split())]
    if not matches:
        raise SystemExit(f"no font matches {patterns}: install the packages named in {__file__}")
    return matches


def find_photos(pattern: str) -> list[Path]:
    return sorted((SYSTEM_DATA_DIRECTORY / "backgrounds").glob(pattern))


def choose_one(rng: np.random.Generator, items):
    return items[rng.integers(len(items))]


@cache
def _load_words(script: str) -> list[str]:
    if script == "Latin":
        words = (SYSTEM_DATA_DIRECTORY / "dict" / "american-english").read_text().split()
        return [word for word in words if word.isascii() and word.isalpha() and len(word) < 9]
    rng = np.random.default_rng(0)
    codes = [
        code
        for first, last in np.reshape(LETTERS[script], (-1, 2))
        for code in range(first, last + 1)
        if unicodedata.category(chr(code)).startswith("L")
    ]
    signs = [""] * 6
    if script in _WITH_VOWEL_SIGNS:
        signs += [chr(codes[0] // 128 * 128 + offset) for offset in (0x3E, 0x3F, 0x40, 0x41, 0x47)]
    return [
        "".join(
            chr(choose_one(rng, codes)) + choose_one(rng, signs) for _ in range(rng.integers(2, 7))
        )
        for _ in range(500)
    ]


def generate_phrase(rng: np.random.Generator, word_count: int, script: str = "Latin") -> str:
    sampled_words = [choose_one(rng, _load_words(script)) for _ in range(word_count)]
    if script != "Latin":
        return " ".join(sampled_words)
    endings = ["", "", "", "", " the", " of", " and", ",", ".", ":", f" {rng.integers(2000)}"]
    return " ".join(word + choose_one(rng, endings) for word in sampled_words)


def typeset_text(
    rng: np.random.Generator, font: Path, em_px: float, shape: tuple[int, int], script="Latin"
) -> np.ndarray:
    """Fill an image of `shape` with lines of random words."""
    face = ImageFont.truetype(font, round(em_px))
    image = Image.new("L", shape[::-1])
    draw = ImageDraw.Draw(image)
    capitals = rng.random() < 0.12
    for top in np.arange(0, shape[0] - 1.3 * em_px, em_px * rng.uniform(1.2, 2.0)):
        words = generate_phrase(rng, int(shape[1] / em_px / 2) + 1, script)
        words = (words.upper() if capitals else words).split()
        length = face.getlength(" ".join(words)) + 1
        words = words[: max(1, int(len(words) * 0.96 * shape[1] / length))]
        draw.text((rng.uniform(2, 8), top), " ".join(words), 255, face)
    return np.array(image)


def draw_stamp(rng: np.random.Generator, font: Path, side_px: int) -> np.ndarray:
    """A round, oval or square rubber stamp, unevenly inked."""
    words = typeset_text(rng, font, side_px / rng.uniform(7, 11), (side_px, 3 * side_px))
    image = np.zeros((side_px, side_px), np.uint8)
    centre, thickness = int(side_px) // 2, max(2, int(side_px) // 70)
    if rng.random() < 0.6:
        band = np.zeros((centre, 3 * side_px), np.uint8)
        band[centre // 8 : centre // 8 + centre // 3] = words[: centre // 3]
        image = cv2.warpPolar(
            cv2.rotate(band, cv2.ROTATE_90_CLOCKWISE),
            image.shape,
            (centre, centre),
            centre,
            cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS,
        )
        inner = slice(centre - centre // 3, centre + centre // 3)
        image[inner, inner] = words[inner, inner]
        for radius in (0.93, 0.52):
            cv2.circle(image, (centre, centre), int(radius * centre), 255, thickness, cv2.LINE_AA)
    else:
        top, left = side_px // 4, side_px // 10
        image[top:-top, left:-left] = words[: side_px - 2 * top, : side_px - 2 * left]
        cv2.rectangle(
            image, (left - 6, top - 6), (side_px - left + 6, side_px - top), 255, thickness
        )
    rotation = cv2.getRotationMatrix2D((centre, centre), rng.uniform(-25, 25), 0.95)
    ink_density = cv2.resize(rng.uniform(0.5, 1.2, (9, 9)), image.shape).clip(0, 1)
    return (cv2.warpAffine(image, rotation, image.shape) * ink_density).astype(np.uint8)


def _generate_curve(
    rng: np.random.Generator, shape: tuple[int, int], step_sigma_px: float
) -> np.ndarray:
    keypoints = rng.normal(0, step_sigma_px, (rng.integers(3, 9), 2)).cumsum(axis=0)
    smooth = cv2.resize(keypoints, (2, 120), interpolation=cv2.INTER_CUBIC)
    return (smooth + rng.uniform(0, shape[::-1])).astype(np.int32)


def _draw_music_notes(rng: np.random.Generator, image: np.ndarray, lefts: range) -> None:
    """Draw a stave at the top of `image`, with filled or hollow notes, some of them beamed."""
    image[20:85:14] = image[21:86:14] = 255
    stem_length, fill = choose_one(rng, (45, 45, -45)), choose_one(rng, (-1, -1, -1, 2))
    stem_ends = []
    for left in lefts:
        head_y, stem = 20 + 7 * int(rng.integers(10)), left + stem_length // 5
        cv2.ellipse(image, (left, head_y), (9, 6), -20, 0, 360, 255, fill)
        cv2.line(image, (stem, head_y), (stem, head_y - stem_length), 255, 2)
        stem_ends.append((stem, head_y - stem_length))
    if fill < 0 and rng.random() < 0.4:
        for first, second in zip(stem_ends[::2], stem_ends[1::2], strict=False):
            cv2.line(image, first, second, 255, 5)


DRAWINGS = ("shapes", "doodle", "chart", "code", "specks", "dashes", "boxes", "hatching", "music")


def generate_drawing(rng: np.random.Generator, kind: str, shape: tuple[int, int]) -> np.ndarray:
    """Return non-text graphics of one of `DRAWINGS`."""
    image = np.zeros(shape, np.uint8)
    height, width = shape
    thickness = int(rng.integers(1, 5))
    step = int(rng.integers(22, 70))
    for _ in range(int(height * width / 10_000 * rng.uniform(0.2, 1.5)) + 1):
        x, y = (int(value) for value in rng.uniform(0, (width, height)))
        a, b = (int(value) for value in rng.uniform(8, 120, 2))
        if kind == "shapes" and rng.random() < 0.5:
            fill = -1 if rng.random() < 0.2 else thickness
            cv2.ellipse(image, (x, y), (a // 2, b // 2), rng.uniform(0, 180), 0, 360, 255, fill)
        elif kind == "shapes":
            corners = rng.normal((x, y), a / 2, (rng.integers(2, 6), 2)).astype(np.int32)
            cv2.polylines(image, [corners], True, 255, thickness, cv2.LINE_AA)
        elif kind == "doodle":
            cv2.polylines(
                image, [_generate_curve(rng, shape, 45 + a)], False, 255, thickness, cv2.LINE_AA
            )
        elif kind == "chart" and rng.random() < 0.3:
            xs = np.arange(0, width, a // 5 + 3)
            points = np.stack([xs, y + rng.normal(0, b / 6, len(xs)).cumsum()], axis=1)
            cv2.polylines(image, [points.astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
        elif kind == "code":
            cells = rng.random((1 if rng.random() < 0.5 else 21, 21)) < 0.5
            area = image[y : y + a + 50, x : x + a + 50]
            area[:] = cv2.resize(cells * np.uint8(255), area.shape[::-1], interpolation=0)
        elif kind == "specks":
            for centre in rng.normal((x, y), a, (b // 2, 2)).astype(int):
                cv2.circle(image, centre.tolist(), int(rng.integers(thickness + 1)), 255, -1)
        elif kind == "dashes":
            on = rng.random(width // (a // 6 + 2) + 1) < rng.uniform(0.3, 0.95)
            on = np.repeat(on, a // 6 + 2)[:width] & (np.arange(width) % b > rng.integers(8))
            image[y : y + thickness * int(rng.choice([1, 1, 3])), on] = 255
        elif kind == "boxes":
            x, y = x // step * step, y // step * step
            for left in range(x, x + a * 3, step):
                side = step - 10 * (thickness % 2)
                cv2.rectangle(image, (left, y), (left + side, y + side), 255, min(thickness, 3))
        elif kind == "hatching":
            for shift in range(0, a, step // 6):
                ends = rng.normal([(x + shift, y), (x + shift + a // 2, y + b)], 2).astype(int)
                cv2.line(image, *ends.tolist(), 255, min(thickness, 2), cv2.LINE_AA)
        elif kind == "music":
            _draw_music_notes(rng, image[y // 140 * 140 :], range(x, x + 2 * a, step))
    return image
