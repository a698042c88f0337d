"""Scans that are made from ordinary photos, for the tests and benchmarks/scans.py."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

PAPERS = {"black": (24, 23, 22), "cream": (236, 226, 200), "green": (70, 104, 78)}
STYLES = ("outlined", "shadowed", "boxed", "plain")
_SPEECH = [
    "We shall be there before dark.",
    "Where is your mother?",
    "I don't know.",
    "Come here!",
    "Yes, sir.",
    "It was the summer of 1934,\nand nobody had any work.",
    "PARIS, 1927",
    "Thank you.",
    "Non, je ne l'ai jamais vu.",
    "- Who is it?\n- Only the postman.",
    "THE HARBOUR AT LOW TIDE",
    "Wir bleiben nicht lange hier.",
    "Quickly, or they will see you\nfrom the bridge.",
    "Good night, Jim.",
]


def halftone(grey, dots, period=6.0, angle=45):
    """A newspaper's print of `grey` (H, W), with this many dots across and `period` pixels to each."""
    width = round(dots * period)
    size = width, round(width * grey.shape[0] / grey.shape[1])
    fine = cv2.resize(grey, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_CUBIC)
    y, x = (np.pi / period * np.arange(n, dtype="f4") for n in fine.shape)
    cos, sin = np.float32([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    screen = np.cos(x * cos + y[:, None] * sin) + np.cos(y[:, None] * cos - x * sin)
    # Ink is ragged. Clean dots would beat against the grid of pixels, in a plaid that no press makes.
    screen += 0.15 * np.random.default_rng(0).standard_normal(screen.shape, "f4")
    # Each level of grey leaves that share of the paper bare.
    levels = np.quantile(screen[:200, :200], np.linspace(0, 1, 256)).astype("f4")
    inked = np.where(levels[fine] > screen, np.uint8(235), np.uint8(20))
    return cv2.GaussianBlur(cv2.resize(inked, size, interpolation=cv2.INTER_AREA), (0, 0), 0.7)


def page_of(greys, paper, tilts=(0, 0, 0, 0), border=0, oval=False, seed=0):
    """An RGB page of rough, unevenly lit paper with two prints to a row, each with a line of writing.

    Also gives the matrix that takes each print's pixels to the page's.
    """
    cell = round(1.3 * max(max(grey.shape) for grey in greys))
    rows, columns = -(-len(greys) // 2), min(2, len(greys))
    rng, size = np.random.default_rng(seed), (columns * cell, rows * cell)
    page = np.float32(paper) * np.linspace(0.96, 1.02, size[0], dtype="f4")[:, None]
    page = page + 2 * rng.standard_normal((*size[::-1], 1), "f4")
    ink, matrices, starts = (200, 200, 190) if sum(paper) < 380 else (120, 30, 30), [], []
    for number, (grey, tilt) in enumerate(zip(greys, tilts, strict=False)):
        (height, width), centre = grey.shape, (np.array([number % 2, number // 2]) + 0.5) * cell
        matrix = cv2.getRotationMatrix2D((width // 2, height // 2), tilt, 1)
        matrices.append(
            matrix := matrix + np.c_[np.zeros((2, 2)), centre // 1 - [width // 2, height // 2]]
        )
        shape = np.ones(grey.shape, "f4")
        if oval:
            y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
            shape *= x * x + y * y < 1
        inside = cv2.warpAffine(shape, matrix, size)
        if border:
            white = cv2.dilate(inside, np.ones((2 * border + 1,) * 2))[..., None]
            page += (248 - page) * white
        picture = cv2.warpAffine(grey, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        page += (picture[..., None] - page) * inside[..., None]
        starts.append((centre + np.array([-0.2, 0.47]) * cell).tolist())
    written = Image.fromarray(page.clip(0, 255).round().astype(np.uint8))
    for start in starts:
        ImageDraw.Draw(written).text(start, "Summer 1934", ink, anchor="ls", font_size=cell / 22)
    return np.array(written), matrices


def cut_out(page, matrix, shape):
    return cv2.warpAffine(page, matrix, shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def subtitled(frames, style, rng, fonts=(), place=(0.5, 0.95)):
    """Grey `frames` (N, H, W) with one subtitle burnt in and compressed, and where its ink is solid.

    `fonts` are TrueType files, to be used as well as Pillow's own.
    """
    size, font = round(frames.shape[1] / rng.uniform(14, 26)), rng.choice([None, *fonts])
    font = ImageFont.truetype(font, size) if font else ImageFont.load_default(size)
    text = {"text": rng.choice(_SPEECH), "font": font, "anchor": "md", "align": "center"}
    dark, ink = (Image.new("L", frames.shape[:0:-1]) for _ in range(2))
    at, behind = np.multiply(place, ink.size).round(), ImageDraw.Draw(dark)
    ImageDraw.Draw(ink).text(at.tolist(), fill=255, **text)
    if style == "boxed":
        behind.rectangle(np.add(behind.textbbox(at.tolist(), **text), [-5, -5, 5, 5]).tolist(), 255)
    elif style == "shadowed":
        behind.text((at + 2).tolist(), fill=255, **text)
    elif style == "outlined":
        dark = cv2.dilate(np.asarray(ink), np.ones((2 * max(1, size // 14) + 1,) * 2))
    dark, ink = (np.asarray(each) / np.float32(255) for each in (dark, ink))
    white, softness, burnt = int(rng.choice([255, 255, 235, 220])), rng.uniform(0.2, 0.7), []
    for frame in frames:
        frame = cv2.GaussianBlur(
            frame * (1 - 0.95 * dark) * (1 - ink) + white * ink, (0, 0), softness
        )
        jpeg = cv2.imencode(".jpg", frame.round().astype("u1"), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        burnt.append(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return np.stack(burnt), ink > 0.7
