"""A4 pages, filled from the top with blocks. Lengths are in points, and y runs down from the top of a block."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from PIL.Image import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from limbwise.exports.report import lettering
from limbwise.version import __version__

INK, GREY, RULE, PAPER = "#1b1f24", "#59636e", "#d8dde3", "#f3f5f7"
MARGIN = 44
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN - 12  # which leaves the footer its line
_GAP = 14


class Block(NamedTuple):
    height: float
    draw: Callable[["Sheet"], None]


class Sheet:
    def __init__(self, path: Path, name: str) -> None:
        self._canvas = Canvas(str(path), pagesize=A4, invariant=True, initialFontName=lettering.font(), lang="en")
        self._canvas.setTitle(f"Movement report: {lettering.printable(name)}")
        self._canvas.setCreator(f"Limbwise {__version__}")
        self._canvas.setAuthor("")
        self._canvas.setSubject("")
        self._top = 0.0

    @staticmethod
    def pages(blocks: list[Block]) -> list[list[Block]]:
        pages: list[list[Block]] = [[]]
        for block in blocks:
            if sum(each.height + _GAP for each in pages[-1]) + block.height > HEIGHT:
                pages.append([])
            pages[-1].append(block)
        if len(pages) > 1 and len(pages[-1]) == 1:  # The last block is not left alone on its page.
            pages[-1].insert(0, pages[-2].pop())
        return pages

    def write(self, blocks: list[Block]) -> None:
        pages = self.pages(blocks)
        for number, page in enumerate(pages, 1):
            self._top = 0
            self.text(0, HEIGHT + 22, f"Limbwise {__version__}. Estimated from video; not a diagnosis.", 7.5, GREY)
            self.text(WIDTH, HEIGHT + 22, f"Page {number} of {len(pages)}", 7.5, GREY, anchor=1)
            for block in page:
                block.draw(self)
                self._top += block.height + _GAP
            self._canvas.showPage()
        self._canvas.save()

    def text(
        self, x: float, y: float, text: str, size: float = 9, colour: str = INK, anchor: float = 0, bold: bool = False
    ) -> None:
        """`anchor` is the share of the text's width that lies left of `x`."""
        self._canvas.setFillColor(colour)
        self._canvas.setFont(lettering.font(bold), size)
        self._canvas.drawString(*self._at(x - anchor * lettering.width(text, size, bold), y), text)

    def name(self, x: float, y: float, name: str, size: float, room: float) -> None:
        """A user's own text, in any script."""
        self._canvas.setFillColor(INK)
        lettering.draw_name(self._canvas, *self._at(x, y), name, size, room)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str, weight: float = 0.5, dashed: bool = False
    ) -> None:
        self._canvas.setStrokeColor(colour)
        self._canvas.setLineWidth(weight)
        self._canvas.setDash([3, 1.5] if dashed else [])
        self._canvas.drawPath(self._path(points))

    def area(self, points: Iterable[tuple[float, float]], colour: str, opacity: float = 1) -> None:
        self._canvas.setFillColor(colour, opacity)
        self._canvas.drawPath(self._path(points), stroke=0, fill=1)
        self._canvas.setFillAlpha(1)

    def box(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        self.area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def image(self, image: Image, x: float, y: float, width: float, height: float) -> None:
        image.save(jpeg := io.BytesIO(), "JPEG", quality=88)
        self._canvas.drawImage(ImageReader(jpeg), *self._at(x, y + height), width, height)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return MARGIN + float(x), A4[1] - MARGIN - self._top - float(y)

    def _path(self, points: Iterable[tuple[float, float]]) -> object:
        path = self._canvas.beginPath()
        for number, point in enumerate(points):
            (path.lineTo if number else path.moveTo)(*self._at(*point))
        return path
