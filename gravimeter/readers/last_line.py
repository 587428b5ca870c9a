"""Tell whether a last line that has no line end is whole, or was cut by a power failure."""

from gravimeter.readers.layout import Layout, is_blank

ABOVE = 20_000  # bytes of the lines above it that are compared with it


def is_cut(unended: bytes, above: bytes, layout: Layout, needed: int) -> bool:
    """It is whole unless it ends within the `needed` cells, sooner than the lines above it do."""
    lines = above.decode(errors="replace").splitlines()[1:][-50:]
    rows = [layout.cells(line) for line in lines if not is_blank(line)]
    ends = [row[-1].strip() for row in rows if len(row) == layout.width]
    line = unended.decode(errors="replace")
    cells = layout.cells(line)
    if is_blank(line) or not cells or not ends or len(cells) > needed:
        return False
    return len(cells) != layout.width or _is_shortened(cells[-1].strip(), ends)


def _is_shortened(cell: str, above: list[str]) -> bool:
    def decimals(text: str) -> int:
        return len(text.replace(",", ".").partition(".")[2])

    places, shortest = set(map(decimals, above)), min(map(len, above))
    if len(places) == 1 and places != {0} and len(above) > 3:  # a fixed number of decimals
        return decimals(cell) < min(places)
    if all(text.isdecimal() for text in above):
        return len(cell) < shortest
    # Where trailing zeros are left off, a whole number can be a little shorter than the others.
    digits = min(len(text) - decimals(text) - bool(decimals(text)) for text in above)
    return len(cell) < max(digits, shortest - 2) or cell.endswith((".", ","))
