"use strict";
// The figures that only a report has.

const LINE_COLOURS = [
  COLOURS.blue,
  COLOURS.orange,
  COLOURS.green,
  COLOURS.red,
  "#7a4fa3",
  COLOURS.grey,
];
const LINE_DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const MOST_OUTLYING_DRAWN = 2000;
const MOST_TERM_POINTS = 2000;
const BOX_HALF_WIDTH = 0.3; // groups

function titled(text, more = {}) {
  return { title: { text }, ...more };
}

/** One line draws all the boxes, since plotly's own box trace is too slow for thousands. */
function boxTrace(name, color, groups, xOf, yOf) {
  const corners = groups.flatMap((group) => {
    const middle = xOf(group);
    const [left, right] = [middle - BOX_HALF_WIDTH, middle + BOX_HALF_WIDTH];
    const [low, q1, median, q3, high] = ["low", "q1", "median", "q3", "high"].map((part) =>
      yOf(group[part], group),
    );
    return [
      ...[
        [middle, low],
        [middle, q1],
        [left, q1],
        [left, q3],
        [middle, q3],
        [middle, high],
      ],
      ...[
        [middle, q3],
        [right, q3],
        [right, median],
        [left, median],
        [right, median],
      ],
      ...[
        [right, q1],
        [middle, q1],
        [null, null],
      ],
    ];
  });
  return {
    ...{ name, mode: "lines", hoverinfo: "skip" },
    line: { color, width: groups.length > CROWD / 2 ? 0.5 : 1.2, simplify: false },
    x: corners.map(([x]) => x),
    y: corners.map(([, y]) => y),
  };
}

function boxFigure(record, groups, reference, zoom) {
  const { drops, bySeq } = record;
  const { x, xOf } = groupAxis(groups);
  const { levelOf } = reference;
  const inView = groups.filter((group) => Number.isFinite(group.median) && zoom.holds(xOf(group)));
  if (!inView.length && !zoom.gravity) return { empty: "No group has a valid drop." };
  const { drawn, note } = thinGroups(
    inView,
    (group) => group.high + group.low - 2 * levelOf(group),
  );
  const groupOf = (place) => bySeq.get(drops.seq[place]);
  const offsetOf = (place) => drops.value[place] - levelOf(groupOf(place));
  const allOutlying = dropsOf(inView, (place) => drops.grade[place]);
  const outlying = withExtremes(allOutlying, offsetOf, MOST_OUTLYING_DRAWN);
  const whiskers = drawn.flatMap((group) => [
    group.low - levelOf(group),
    group.high - levelOf(group),
  ]);
  const y = zoom.gravity ?? new GravityAxis(reference, whiskers, outlying.map(offsetOf));
  const yOf = (value, group) => y.place(value - levelOf(group));

  const quartiles = (group) => [group.q1, group.median, group.q3].map((value) => fixed(value, 1));
  const medians = {
    ...{ mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "text" },
    x: drawn.map(xOf),
    y: drawn.map((group) => yOf(group.median, group)),
    customdata: drawn.map((group) => [group.seq]),
    hovertext: drawn.map((group) =>
      groupHover(group, `quartiles: ${quartiles(group).join(", ")} µGal`),
    ),
  };
  const graded = (grade, color) => {
    const places = outlying.filter((place) => drops.grade[place] === grade);
    return {
      ...{ name: grade, mode: "markers", hoverinfo: "text" },
      marker: { symbol: SYMBOLS[grade], color, size: places.length > CROWD ? 4 : 7 },
      x: places.map((place) => xOf(groupOf(place))),
      y: places.map((place) => y.place(offsetOf(place))),
      customdata: places.map((place) => [drops.seq[place]]),
      hovertext: places.map((place) => dropHover(record, place)),
    };
  };
  const traces = [
    boxTrace(
      "quartiles and whiskers",
      COLOURS.blue,
      drawn.filter((group) => !group.left_out),
      xOf,
      yOf,
    ),
    boxTrace(
      "left out",
      COLOURS.grey,
      drawn.filter((group) => group.left_out),
      xOf,
      yOf,
    ),
    medians,
    graded("mild", COLOURS.orange),
    graded("extreme", COLOURS.red),
  ];
  const thinned = outlying.length < allOutlying.length ? " The outliers are thinned." : "";
  return { traces, x, y, note: note + thinned };
}

function histogramFigure({ centres, kept, rejected, normal }) {
  const bars = (name, y, marker) => {
    const hovertemplate = "%{y:,} drops near %{x} scatters";
    return { name, type: "bar", x: centres, y, marker, hovertemplate };
  };
  const line = { color: "#22262a", dash: "dash", width: 1.2, shape: "spline" };
  return {
    traces: [
      bars("kept", kept, { color: COLOURS.blue }),
      bars("rejected", rejected, { color: COLOURS.red, pattern: { shape: "/", size: 4 } }),
      { name: "normal", mode: "lines", x: centres, y: normal, line, hoverinfo: "skip" },
    ],
    x: titled("(drop − its group's mean) / its group's scatter"),
    y: titled("drops"),
    layout: { barmode: "stack", bargap: 0.08 },
  };
}

function allanFigure(allPoints) {
  const isTimed = allPoints.every(({ tau }) => tau);
  const points = allPoints.filter(
    ({ of, deviation }) => deviation > 0 && (isTimed || of === "drops"),
  );
  if (!points.length) return { empty: "There are too few drops for an Allan deviation." };
  const curve = (kind, name, marker) => {
    const own = points.filter(({ of }) => of === kind);
    return {
      ...{ name, marker, mode: "lines+markers", hovertemplate: "%{y:.3g} µGal at %{x:,}" },
      x: own.map(({ tau, count }) => (isTimed ? tau : count)),
      y: own.map(({ deviation }) => deviation),
    };
  };
  const drops = curve("drops", "drops within groups", { color: COLOURS.blue });
  const groups = curve("groups", "group means", { color: COLOURS.orange, symbol: "square" });
  const span = extent([...drops.x, ...groups.x]);
  const whiteNoise = {
    ...{ name: "white noise", mode: "lines", hoverinfo: "skip" },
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
      ...{ name: plotlyText(name), mode: "lines", hovertemplate: "%{y:.2f} µGal<br>%{x}" },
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

function lofMapFigure({ ks, drops, scores }) {
  const marks = [1, 2, 5, 20, 100];
  const map = {
    type: "heatmap",
    x: drops,
    y: ks,
    z: scores.map((row) => row.map((score) => Math.log10(Math.max(score, 1)))),
    text: scores,
    zmin: 0,
    zmax: 2,
    colorscale: [
      [0, "#f7f7f2"],
      [0.15, "#fdd98a"],
      [0.5, "#d9541e"],
      [1, "#2b0a3d"],
    ],
    colorbar: { ...titled("LOF"), thickness: 12, tickvals: marks.map(Math.log10), ticktext: marks },
    hovertemplate: "drop %{x}, k = %{y}: LOF %{text}<extra></extra>",
  };
  const y = titled("k", { showgrid: false });
  return { traces: [map], x: titled("drop"), y, layout: { showlegend: false } };
}

/** Three panels over one axis of k. The marker shows the k of the settings. */
function choiceOfKFigure({ ks, k, means, scatters, rejected }) {
  const usual = means.filter((_, i) => ks[i] <= Math.max(2 * k, 20));
  const reference = fixedReference(quantile(usual, 0.5));
  const offsetOf = (mean) => mean - reference.levelOf();
  const y = new GravityAxis(reference, usual.map(offsetOf), means.map(offsetOf));
  y.domain = [0.56, 1];
  const panel = (name, yaxis, values, y = values) => {
    const line = { color: COLOURS.blue, shape: "hvh" };
    return {
      name,
      mode: "lines",
      line,
      x: ks,
      y,
      yaxis,
      text: values,
      hovertemplate: "k = %{x}: %{text:.2~f}",
    };
  };
  const chosen = { type: "line", yref: "paper", x0: k, x1: k, y0: 0, y1: 1 };
  return {
    traces: [
      panel(
        "mean",
        "y",
        means,
        means.map((mean) => y.place(offsetOf(mean))),
      ),
      panel("scatter", "y2", scatters),
      panel("rejected", "y3", rejected),
    ],
    x: titled("k", { anchor: "y3" }),
    y,
    layout: {
      showlegend: false,
      shapes: [{ ...chosen, line: { color: COLOURS.grey, dash: "dot", width: 1 } }],
      axes: {
        yaxis2: { ...sizeAxis("scatter (µGal)", scatters), domain: [0.27, 0.51] },
        yaxis3: titled("rejected", { rangemode: "tozero", domain: [0, 0.22] }),
      },
    },
  };
}
