"""Read blocks of a large, plainly written table with a kernel."""

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.drops import Drops
from gravimeter.parsing.columns import RowReader
from gravimeter.parsing.units import IN_UGAL
from gravimeter.readers.layout import Layout, may_hold_comments
from gravimeter.readers.stream import Block
from gravimeter_kernels.plain_rows import SKIPPED, read_rows
from gravimeter_kernels.records import DROP, SENT


class PlainReader:
    def __init__(self, layout: Layout, rows: RowReader) -> None:
        self._rows, self._marks = rows, (layout.separator + ".,"[rows.decimal_comma]).encode()
        roles = {place: role for role, place in rows.roles.items()}
        self._suits = (
            len(roles) == len(rows.roles)
            and rows.roles.keys() <= set(SENT)
            and (rows.labels, rows.day_count) == (None, None)
            and layout.separator not in (" ", ".,"[rows.decimal_comma])
        )
        codes = {role: code for code, role in enumerate(SENT)}
        width = len(layout.sample[0])
        self._roles = np.array([codes.get(roles.get(i, ""), SKIPPED) for i in range(width)], int)

    def read(self, block: Block) -> Drops | None:
        """None if any row is not plain. It keeps no state, so any thread may call it."""
        if not self._suits or not block.data.endswith(b"\n"):
            return None
        if self._roles[0] == SKIPPED and may_hold_comments(block.data):
            return None
        rows, drops = self._rows, np.empty(block.line_ends, DROP)
        text = np.frombuffer(block.data, np.uint8)
        separator, mark = self._marks
        if not read_rows(text, separator, mark, self._roles, make.blank(1), drops):
            return None
        if rows.utc:
            drops["zoned"] = True
        for name, factor in ("gravity", IN_UGAL[rows.unit]), ("pressure", rows.hpa):
            if factor != 1:
                drops[name] *= factor
        return drops
