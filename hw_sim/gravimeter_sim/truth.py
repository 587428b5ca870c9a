"""The file that says what each drop should have been, and what happened to it."""

from typing import TextIO

from gravimeter_sim.itinerary import Occupation
from gravimeter_sim.measuring import Sample


class Truth:
    def __init__(self, file: TextIO, has_stations: bool) -> None:
        self._file = file
        places = ",occupation,station,station_gravity" if has_stations else ""
        file.write(f"group,drop,time,gravity,truth,fault,link_fault{places}\n")

    def note(self, at: Occupation, group: int, drop: int, sample: Sample, link_fault: str) -> None:
        place = f",{at.number},{at.station},{at.gravity:.3f}" if at.station else ""
        self._file.write(
            f"{group},{drop},{sample.time},{sample.gravity:.3f},{sample.truth:.3f},"
            f"{sample.fault},{link_fault}{place}\n"
        )
