"use strict";
// One station's occupations against time, with their combined value and their trend.

const LINE_POINTS = 41; // a straight line bends in a logarithmic band

function stationFigure(station, allOccupations, zoom) {
  const { mean, trend } = station;
  const occupations = station.occupations.map((number) => allOccupations.get(number));
  const isTimed = occupations.every(({ time }) => time !== null);
  const xOf = isTimed ? ({ time }) => time : ({ number }) => number;
  const xs = occupations.map(xOf);
  const x = isTimed ? new TimeAxis(xs) : new CountAxis("occupation", xs);

  const reference = fixedReference(mean);
  /** The offset of an occupation's value, moved by so many of its uncertainties. */
  const offset = (each, uncertainties = 0) =>
    each.mean - reference.levelOf() + uncertainties * each.uncertainty;
  const ends = occupations.flatMap((each) => [offset(each, -1), offset(each, 1)]);
  const y = zoom.gravity ?? new GravityAxis(reference, ends, []);
  const yOf = (each, uncertainties) => y.place(offset(each, uncertainties));

  const points = {
    name: "occupations",
    mode: "markers",
    marker: { color: COLOURS.blue, size: xs.length > 100 ? 4 : 8 },
    x: xs.map(x.toPlotly),
    y: occupations.map((each) => yOf(each)),
    error_y: errorBars(occupations, yOf, COLOURS.blue),
    hovertext: occupations.map((each) =>
      hoverText(
        `${fixed(each.mean)} ± ${fixed(each.uncertainty)} µGal`,
        each.name,
        isTimed && `${when(each.time)} UTC`,
      ),
    ),
    hoverinfo: "text",
  };
  const [left, right] = x.whole;
  const steps = Array.from(
    { length: LINE_POINTS },
    (_, i) => left + (i * (right - left)) / (LINE_POINTS - 1),
  );
  const line = (name, valueAt, color, dash) => ({
    name,
    mode: "lines",
    line: { color, dash, width: 1.5 },
    x: steps.map(x.toPlotly),
    y: steps.map((step) => y.place(valueAt(step) - reference.levelOf())),
    hoverinfo: "skip",
  });
  const traces = [points, line("combined value", () => mean, COLOURS.green, "solid")];
  if (trend && isTimed) {
    const valueAt = (time) => trend.mean + trend.per_second * (time - trend.epoch);
    traces.push(line(trend.name, valueAt, COLOURS.orange, "dash"));
  }
  return { traces, x, y };
}
