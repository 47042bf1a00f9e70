"""Fonts, and file names in any script.

FiraGO is embedded. It has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Georgian and Thai. Chinese, Japanese and
Korean use the fonts that PDF leaves to the reader. Whatever is drawn, the name itself is stored for search and copying.
"""

import io
import unicodedata
from functools import cache
from itertools import groupby, pairwise

import pymupdf_fonts
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont, shapeStr
from reportlab.pdfgen.canvas import Canvas

# Each with an encoding that has about the same characters.
_EAST_ASIAN = {"HeiseiKakuGo-W5": "shift_jis", "STSong-Light": "gbk", "HYGothic-Medium": "cp949"}
_LONGEST_NAME, _NARROWEST = 200, 0.6


@cache
def font(bold: bool = False) -> str:
    name = "figbo" if bold else "figo"
    pdfmetrics.registerFont(TTFont(name, io.BytesIO(pymupdf_fonts.myfont(name))))
    return name


@cache
def _reader_font(name: str) -> str:
    pdfmetrics.registerFont(UnicodeCIDFont(name))
    return name


def width(text: str, size: float, bold: bool = False) -> float:
    return float(pdfmetrics.stringWidth(text, font(bold), size))


def printable(name: str) -> str:
    """Composed, as macOS's file names are not, and with no control characters or undecodable bytes."""
    name = unicodedata.normalize("NFC", name[:_LONGEST_NAME])
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in name)


def draw_name(canvas: Canvas, x: float, y: float, name: str, size: float, room: float) -> None:
    """Smaller if it is long, and then cut short."""
    name = shown = printable(name)
    while (full := sum(pdfmetrics.stringWidth(*run, size) for run in _runs(shown))) * _NARROWEST > room:
        shown = shown[:-2] + "…"
    size *= min(1, room / max(full, 1))
    canvas.addLiteral(f"/Span <</ActualText <FEFF{name.encode('utf-16-be').hex()}>>> BDC")
    for text, its_font in _runs(shown):
        canvas.setFont(its_font, size)
        if its_font == font():
            shaped = shapeStr(text, its_font, size, force=True)  # joined, and in the order in which it is seen
            canvas.drawString(x, y, shaped)
            x += sum(glyph.x_advance for glyph in shaped.__shapeData__) * size / 1000
        else:
            canvas.drawString(x, y, text)
            x += pdfmetrics.stringWidth(text, its_font, size)
    canvas.addLiteral("EMC")


def _runs(name: str) -> list[tuple[str, str]]:
    """Words of one font and one direction, from left to right."""
    kinds = [unicodedata.bidirectional(letter) for letter in name]
    strong = [place for place, kind in enumerate(kinds) if kind in ("L", "R", "AL", "EN", "AN")]
    leftward = [kind in ("R", "AL") for kind in kinds]
    for before, after in pairwise([*strong, len(name)]):  # Spaces and marks follow their letters.
        between = leftward[before] and (after == len(name) or leftward[after])
        for place in range(before + 1, after):
            leftward[place] = between or (kinds[place] == "NSM" and leftward[place - 1])
    runs = []
    for is_leftward, places in groupby(range(len(name)), leftward.__getitem__):
        groups = groupby((name[place] for place in places), lambda letter: (_font_of(letter), letter.isspace()))
        words = [("".join(letters), key[0]) for key, letters in groups]
        runs += words[::-1] if is_leftward else words
    return runs


def _font_of(letter: str) -> str:
    if ord(letter) not in pdfmetrics.getFont(font()).face.charToGlyph:
        for name, encoding in _EAST_ASIAN.items():
            if letter.encode(encoding, "ignore"):
                return _reader_font(name)
    return font()
