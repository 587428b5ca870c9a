"""Write made-up Micro-g project reports."""

FG5 = """\
Meter Type: FG5
Meter S/N: 999
Fringe Start:   30
Processed Fringes:    600
GuideCard Multiplex:    4
GuideCard Scale Factor:    250"""
A10 = """\
Meter Type: A10
Meter S/N: 099
Red/Blue Separation:      4.10 µGal"""
BODY_GROUPS = """\
  0.000000  0.000001   1.000000   0.0000 DC
  0.000002  0.501369   1.160000   0.0000 Long
  0.501370  1.470243   1.134890   0.0000 K1
  1.470244  2.451943   1.161720   0.0000 M2"""
_REPORT = """\
Micro-g LaCoste g Processing Report
File Created: 02/22/18, 09:00:00

Station Data
Name: {name}
Lat:  50.00000 Long:   15.00000 Elev:  500.00 m
Transfer Height: 100.00 cm
Actual Height: 130.00 cm
Gradient: -3.000 µGal/cm
Nominal Air Pressure:  950.00 mBar
Barometric Admittance Factor:  0.30
Polar Motion Coord: 0.0100 " -0.3800 "
Earth Tide (ETGTAB) Selected
Delta Factor Filename: C:\\gData\\groups.dff
Delta Factors
     Start   Stop     Amplitude    Phase Term
{groups}
{loading}

Instrument Data
{meter}
Set #s NOT Processed: {unprocessed}

Gravity Corrections
Polar Motion:  1.70 µGal
Transfer Height: 90.00 µGal

Uncertainties
Sigma Reject:  3.00
Earth Tide Factor: 0.001
Average Earth Tide Uncertainty:  0.04 µGal
Laser:  0.05 µGal
System Type:  1.10 µGal
Water Table:  0.00 µGal
Gradient: -0.600 µGal (0.020 µGal/cm)

Comments
Gradient: 9 µGal/cm, the operator thinks.
"""


def report(name="HILL", meter=FG5, groups=BODY_GROUPS, loading="", unprocessed=""):
    """Its text, with Windows' line ends."""
    return _REPORT.format(
        name=name, meter=meter, groups=groups, loading=loading, unprocessed=unprocessed
    ).replace("\n", "\r\n")
