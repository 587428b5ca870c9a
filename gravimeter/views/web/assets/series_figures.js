"use strict";
// The Allan deviation, and the corrections against time.

const LINE_COLOURS = [
  COLOURS.blue,
  COLOURS.orange,
  COLOURS.green,
  COLOURS.red,
  COLOURS.purple,
  COLOURS.grey,
];
const LINE_DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const MOST_TERM_POINTS = 2000;

function allanFigure(allPoints) {
  const isTimed = allPoints.every(({ tau }) => tau);
  const points = allPoints.filter(
    ({ of, deviation }) => deviation > 0 && (isTimed || of === "drops"),
  );
  if (!points.length) return { empty: "There are too few drops for an Allan deviation." };
  const curve = (kind, name, marker) => {
    const own = points.filter(({ of }) => of === kind);
    return {
      name,
      marker,
      mode: "lines+markers",
      hovertemplate: "%{y:.3g} µGal at %{x:,}",
      x: own.map(({ tau, count }) => (isTimed ? tau : count)),
      y: own.map(({ deviation }) => deviation),
    };
  };
  const drops = curve("drops", "drops within groups", { color: COLOURS.blue });
  const groups = curve("groups", "group means", { color: COLOURS.orange, symbol: "square" });
  const span = extent([...drops.x, ...groups.x]);
  const whiteNoise = {
    name: "white noise",
    mode: "lines",
    hoverinfo: "skip",
    line: { color: COLOURS.grey, dash: "dot" },
    x: span,
    y: span.map((x) => drops.y[0] * Math.sqrt(drops.x[0] / x)),
  };
  return {
    traces: [drops, groups, whiteNoise],
    x: logAxis(isTimed ? "averaging time (s)" : "drops averaged", span),
    y: logAxis("Allan deviation (µGal)", [...drops.y, ...groups.y]),
  };
}

/** `terms` has rows of `seq`, `time` and `value` for each correction's name. */
function correctionsFigure(terms, groups, zoom) {
  const bySeq = new Map(groups.map((group) => [group.seq, group]));
  const own = Object.entries(terms)
    .map(([name, rows]) => [
      name,
      rows.filter((row) => bySeq.has(row.seq) && Number.isFinite(row.value)),
    ])
    .filter(([, rows]) => rows.length);
  if (!own.length) return { empty: "These drops have no correction." };
  const everyRow = own.flatMap(([, rows]) => rows);
  const byGroup = groupAxis(groups);
  const isTimed = everyRow.every((row) => Number.isFinite(row.time));
  const xOf = isTimed ? (row) => row.time : (row) => byGroup.xOf(bySeq.get(row.seq));
  const x = isTimed ? new TimeAxis(everyRow.map(xOf)) : byGroup.x;
  const varies = (rows) => rows.some((row) => row.value !== rows[0].value);
  const anyVaries = own.some(([, rows]) => varies(rows));

  const traces = own.map(([name, allRows], order) => {
    const rows = evenly(
      allRows.filter((row) => zoom.holds(xOf(row))),
      MOST_TERM_POINTS,
    );
    const points = withBreaks(rows, xOf);
    return {
      name: plotlyText(name),
      mode: "lines",
      hovertemplate: "%{y:.2f} µGal<br>%{x}",
      visible: varies(allRows) || !anyVaries || "legendonly", // a height transfer would flatten the rest
      line: {
        color: LINE_COLOURS[order % LINE_COLOURS.length],
        dash: LINE_DASHES[order % LINE_DASHES.length],
      },
      x: points.map((row) => row && x.toPlotly(xOf(row))),
      y: points.map((row) => row && row.value),
    };
  });
  return { traces, x, y: titled("added to each drop (µGal)") };
}

/** The rows, with a null at each pause that is long both for them and for the figure. */
function withBreaks(rows, xOf) {
  const gaps = rows.map((row, i) => (i ? Math.abs(xOf(row) - xOf(rows[i - 1])) : 0));
  const [first, last] = extent(rows.map(xOf));
  const long = Math.max(20 * quantile(gaps, 0.5), (last - first) / 50);
  return rows.flatMap((row, i) => (gaps[i] > long ? [null, row] : [row]));
}
