"""A gravity axis on which one wild drop neither flattens the rest nor falls off."""

import math
from typing import Any, NamedTuple

import numpy as np

BAND = 0.45  # of the linear half-range: the room on each side for all that lies beyond


class Scale(NamedTuple):
    """Offsets from `origin`: linear within `linear`, and logarithmic from there to `extreme`."""

    origin: float
    linear: float
    extreme: float

    @classmethod
    def fit(cls, origin: float, usual: Any, *others: Any) -> "Scale":
        """Linear over nearly all `usual` values, and wide enough for the `others` too."""
        usual, everything = _offsets(origin, usual), _offsets(origin, np.r_[usual, *others])
        reach = min(usual.max(), 3 * np.quantile(usual, 0.75)) or everything.max() or 1.0
        step = _round_step(reach / 3)
        linear = step * math.ceil(1.05 * reach / step)
        if everything.max() < 1.6 * linear:
            linear = step * math.ceil(max(everything.max(), linear) / step)
        return cls(
            origin,
            linear,
            max(float(everything.max()), 10 * linear) if everything.max() > linear else linear,
        )

    def place(self, values: Any) -> Any:
        offsets = np.asarray(values, float) - self.origin
        beyond = np.log(np.maximum(np.abs(offsets) / self.linear, 1)) / math.log(
            max(self.extreme / self.linear, 10)
        )
        return (
            np.clip(offsets, -self.linear, self.linear)
            + np.sign(offsets) * BAND * self.linear * beyond
        )

    def axis(self, what: str = "g") -> dict[str, Any]:
        sign = "−" if self.origin >= 0 else "+"
        title = f"{what} {sign} {spaced(abs(self.origin))} (µGal)"
        if self.extreme == self.linear:
            return {"title": {"text": title}, "exponentformat": "none"}
        step = _round_step(self.linear / 3)
        ticks = list(np.arange(0, self.linear * 1.001, step))
        powers = np.arange(math.ceil(math.log10(3 * self.linear)), math.log10(self.extreme) + 0.3)
        far = 10.0 ** powers[::-1][:: len(powers) // 3 + 1]
        ticks += list(far[self.place(self.origin + far) > 1.2 * ticks[-1]])  # clear of the last
        ticks += [-tick for tick in ticks[1:]]
        return {
            "title": {"text": title},
            "tickvals": self.place(self.origin + np.array(ticks)).tolist(),
            "ticktext": [spaced(tick) for tick in ticks],
        }

    def shading(self, values: Any) -> list[dict[str, Any]]:
        """Marks each logarithmic band that holds something."""
        offsets = np.asarray(values, float) - self.origin
        return [
            {
                "type": "rect",
                "xref": "paper",
                "x0": 0,
                "x1": 1,
                "layer": "between",
                "line": {"width": 0},
                "y0": sign * self.linear,
                "y1": sign * self.linear * (1.1 + BAND),
                "fillcolor": "rgba(120, 120, 70, 0.1)",
                "label": {
                    "text": "logarithmic",
                    "textposition": "top right" if sign > 0 else "bottom right",
                    "font": {"size": 10, "color": "#666"},
                },
            }
            for sign in (1, -1)
            if (sign * offsets > self.linear).any()
        ]


def spaced(value: float) -> str:
    digits = f"{value:,.10g}" if abs(value) < 1e10 else f"{value:.0e}"
    return digits.replace(",", "\u202f").replace("-", "−")


def _offsets(origin: float, values: Any) -> Any:
    offsets = np.abs(np.asarray(values, float) - origin)
    known = offsets[np.isfinite(offsets)]
    return known if len(known) else np.zeros(1)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
