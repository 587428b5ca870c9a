"""Compare a simulated instrument's groups with the truth, and with one-pass 3σ, for the demo."""

import csv
import math
from pathlib import Path

from gravimeter.core.results import Group
from gravimeter.views.live.banner import Banner

HEADER = """\
Each group's mean less the true value, in µGal:

          guarded LOF             one-pass 3 sigma
group  rejected     error     rejected     error     the truth"""
STATISTICS = ("mean", "precision", "uncertainty")
FINISHED = Banner(
    "finished",
    "The simulation has finished",
    "Close this page, or run gravimeter demo --web again.",
)


class Simulation:
    def __init__(self, truth: float, truth_file: Path) -> None:
        self.truth, self._truth_file = truth, truth_file
        self.three_sigma: dict[str, dict[int, float]] = {
            f"three_sigma_{name}": {} for name in STATISTICS
        }
        """Columns for the live page, each by `seq`."""
        self.is_finished = self.end_is_shown = False
        self._errors: list[tuple[float, float]] = []

    @property
    def count(self) -> int:
        """Of the groups that were compared."""
        return len(self._errors)

    def compare(self, group: Group) -> str:
        """Take the next group, and give its line for the table under `HEADER`."""
        from gravimeter.core.rejection import reduce_group  # it loads Numba, unlike `watch`

        with self._truth_file.open(newline="") as file:
            drops = [drop for drop in csv.DictReader(file) if drop["group"] == str(group.group)]
        other = reduce_group([float(drop["gravity"]) for drop in drops], "three-sigma")
        for name, column in zip(STATISTICS, self.three_sigma.values(), strict=True):
            column[group.seq or 0] = getattr(other, name)
        ours, theirs = (group.mean or 0.0) - self.truth, other.mean - self.truth
        self._errors.append((ours, theirs))
        faults = [drop["fault"] for drop in drops if drop["fault"]]
        what = f"{len(faults):2} bad: {', '.join(sorted(set(faults)))}" if faults else " 0 bad"
        return (
            f"{group.group:5}  {len(group.rejected):8}  {ours:+8.1f}    "
            f" {len(drops) - other.n_kept:8}  {theirs:+8.1f}     {what}"
        )

    def banner(self, of_service: Banner) -> Banner:
        """The link is down before the simulator starts and after it ends, which is no fault."""
        if self.is_finished:
            return FINISHED
        if of_service.level != "alarm":
            return of_service
        return Banner("ok", f"The simulation is {'ending' if self.count else 'starting'}", "Wait.")

    def footer(self) -> str:
        ours, theirs = self._rms_errors()
        return f"\n  RMS  {ours:18.1f}  {theirs:21.1f}"

    def in_words(self) -> str:
        words = f"The true value is {self.truth:.2f} µGal."
        if not self._errors:
            return words
        ours, theirs = self._rms_errors()
        return (
            f"{words} The groups' means are off by {ours:.1f} µGal (RMS);"
            f" with one-pass 3σ they would be off by {theirs:.1f}."
        )

    def _rms_errors(self) -> list[float]:
        return [
            math.hypot(*each) / math.sqrt(len(each)) for each in zip(*self._errors, strict=True)
        ]
