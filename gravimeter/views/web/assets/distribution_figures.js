"use strict";
// How the drops are distributed: the box plots and the histogram.

const MOST_OUTLYING_DRAWN = 2000;
const BOX_HALF_WIDTH = 0.3; // groups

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
    name,
    mode: "lines",
    hoverinfo: "skip",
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
    mode: "lines",
    line: { width: 0 },
    showlegend: false,
    hoverinfo: "text",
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
      name: grade,
      mode: "markers",
      hoverinfo: "text",
      marker: { symbol: SYMBOLS[grade], color, size: places.length > CROWD ? 4 : 7 },
      x: places.map((place) => xOf(groupOf(place))),
      y: places.map((place) => y.place(offsetOf(place))),
      customdata: places.map((place) => [drops.seq[place]]),
      hovertext: places.map((place) => dropHover(record, place)),
    };
  };
  const traces = [
    boxTrace(
      "box and whiskers",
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
