"""A picture that shows itself in a notebook and can be saved."""

import os
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from untaught.core.atomic import write_atomic
from untaught.core.errors import InputError

_FRAME = Markup('<div style="max-width: 720px">{}</div>')
_PAGE = Markup('<!doctype html>\n<meta charset="utf-8">\n<title>{}</title>\n{}\n')


@dataclass(frozen=True, repr=False)
class Figure:
    """One self-contained SVG picture."""

    svg: Markup
    title: str = "untaught"

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture to a file whose name ends in .svg or .html."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".html"):
            raise InputError(f"Cannot save a figure as {path}: end the name in .svg or .html.")
        text = self.svg if suffix == ".svg" else _PAGE.format(self.title, _FRAME.format(self.svg))
        write_atomic(path, text.encode("utf-8", "replace"))
        return Path(path)

    def __repr__(self) -> str:
        return f"<Figure {self.title!r}: show it in a notebook, or call save('figure.svg')>"

    def _repr_html_(self) -> str:
        return str(_FRAME.format(self.svg))
