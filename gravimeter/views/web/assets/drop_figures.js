"use strict";
// Figures of drops, with their verdicts. Both pages use them.

// They differ in lightness too, so that they can be told apart without colour vision.
const COLOURS = {
  blue: "#0b62a4",
  orange: "#c77700",
  red: "#b3261e",
  grey: "#7b828a",
  green: "#00795c",
  purple: "#7a4fa3",
};
const SYMBOLS = {
  lof: "x-thin-open",
  far: "cross-thin-open",
  step: "square-open",
  shaking: "diamond-open",
  stuck: "triangle-right-open",
  quality: "triangle-down-open",
  sigma: "x-thin-open",
  mild: "circle-open",
  extreme: "asterisk-open",
};
const OTHER_SYMBOL = "star-open";
const MOST_KEPT_DRAWN = 6000;
const MOST_REJECTED_DRAWN = 4000;
const CROWD = 400; // marks; with more, they shrink

function verdictName(reason, group) {
  if (group.provisional) return reason ? "provisionally rejected" : "provisional";
  if (reason) return `rejected: ${reason}`;
  return group.left_out ? "kept, group left out" : "kept";
}

function dropMarker(reason, group, crowded) {
  if (group.provisional) {
    const [symbol, color] = reason
      ? ["circle-x-open", COLOURS.orange]
      : ["circle-open", COLOURS.grey];
    return { symbol, color, size: reason ? 8 : 5 };
  }
  if (reason) {
    const symbol = SYMBOLS[reason] ?? OTHER_SYMBOL;
    return {
      symbol,
      color: COLOURS.red,
      size: crowded ? 5 : 7,
      line: { width: crowded ? 0.8 : 1.3 },
    };
  }
  return {
    color: group.left_out ? COLOURS.grey : COLOURS.blue,
    size: crowded ? 3 : 5,
    opacity: 0.65,
  };
}

function hoverText(...lines) {
  return lines.filter(Boolean).map(plotlyText).join("<br>");
}

function dropHover({ drops, bySeq }, place) {
  const [group, reason] = [bySeq.get(drops.seq[place]), drops.reason[place]];
  const residual = drops.value[place] - group.mean;
  const lof = Number.isFinite(drops.lof[place]) ? `; LOF ${fixed(drops.lof[place])}` : "";
  return hoverText(
    `${fixed(drops.value[place])} µGal`,
    Number.isFinite(residual) && `${signed(residual)} from its group's mean`,
    `${groupName(group)}, drop ${drops.drop[place]}`,
    verdictName(reason, group) + (group.provisional && reason ? `: ${reason}` : "") + lof,
    Number.isFinite(drops.time[place]) && `${when(drops.time[place])} UTC`,
  );
}

/** A trace for each verdict, the kept drops first. `xOf` and `yOf` take a drop's place. */
function verdictTraces(record, places, xOf, yOf) {
  const { drops, bySeq } = record;
  const byName = new Map();
  for (const place of places) {
    const name = verdictName(drops.reason[place], bySeq.get(drops.seq[place]));
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name).push(place);
  }
  return [...byName.keys()].sort().map((name) => {
    const alike = byName.get(name);
    const [reason, group] = [drops.reason[alike[0]], bySeq.get(drops.seq[alike[0]])];
    return {
      name: plotlyText(name),
      uid: name.replaceAll(/\W/g, ""),
      mode: "markers",
      marker: dropMarker(reason, group, (reason ? alike : places).length > CROWD),
      x: alike.map(xOf),
      y: alike.map(yOf),
      customdata: alike.map((place) => [drops.seq[place], drops.place[place]]),
      hovertext: alike.map((place) => dropHover(record, place)),
      hoverinfo: "text",
    };
  });
}

/** The groups' drops along the axis `x`, on which `xOf` puts a drop, given its place. */
function verdictFigure(record, groups, reference, { x, xOf }, zoom) {
  const { drops, bySeq } = record;
  const { levelOf } = zoom.gravity?.reference ?? reference;
  const offsetOf = (place) => drops.value[place] - levelOf(bySeq.get(drops.seq[place]));
  const inView = (place) => Number.isFinite(drops.value[place]) && zoom.holds(xOf(place));
  const allKept = dropsOf(groups, (place) => !drops.reason[place] && inView(place));
  const allRejected = dropsOf(groups, (place) => drops.reason[place] && inView(place));
  const kept = evenly(allKept, MOST_KEPT_DRAWN);
  const rejected = withExtremes(allRejected, offsetOf, MOST_REJECTED_DRAWN);
  const places = [...kept, ...rejected];
  if (!places.length && !zoom.gravity) return { empty: "No drop here has a value to draw." };

  const y = zoom.gravity ?? new GravityAxis(reference, kept.map(offsetOf), rejected.map(offsetOf));
  const notes = [
    kept.length < allKept.length &&
      `Of ${counted(allKept.length, "kept drop")}, ${whole(kept.length)} are drawn.`,
    rejected.length < allRejected.length &&
      `Of ${counted(allRejected.length, "rejected drop")}, a sample and the extremes are drawn.`,
  ].filter(Boolean);
  return {
    traces: verdictTraces(
      record,
      places,
      (place) => x.toPlotly(xOf(place)),
      (place) => y.place(offsetOf(place)),
    ),
    x,
    y,
    note: notes.length ? `${notes.join(" ")} Zoom in to see more.` : "",
  };
}

/** By time if every drop has a date, and otherwise spread over its group's place. */
function dropTimeline({ drops, bySeq }, groups) {
  if (!dropsOf(groups, (place) => Number.isNaN(drops.time[place])).length) {
    const ends = groups.flatMap(({ first, stop }) =>
      first < stop ? extent(drops.time.subarray(first, stop)) : [],
    );
    return { x: new TimeAxis(ends), xOf: (place) => drops.time[place] };
  }
  const { x, xOf } = groupAxis(groups);
  const spread = (place) => {
    const group = bySeq.get(drops.seq[place]);
    return xOf(group) - 0.5 + (drops.place[place] - 0.5) / group.n;
  };
  return { x, xOf: spread };
}

/** Explain the reasons that occur in these groups, under the figure of their drops. */
function explainReasons({ drops }, groups) {
  const reasons = new Set();
  for (const { first, stop } of groups) {
    for (let place = first; place < stop; place++) reasons.add(drops.reason[place]);
  }
  const pairs = explained([...reasons].filter(Boolean).sort(), MEANINGS.reasons);
  if (groups.some((group) => group.provisional)) {
    pairs.push(["provisional", "the verdict can change until its group is closed and stored"]);
  }
  updateFacts(byId("drop-reasons"), pairs);
}

function dropsFigure(record, groups, reference, zoom) {
  return verdictFigure(record, groups, reference, dropTimeline(record, groups), zoom);
}

/** One group's drops by their numbers, about its mean. */
function groupFigure(record, group, zoom) {
  const { drop, value } = record.drops;
  const level = Number.isFinite(group.mean)
    ? group.mean
    : quantile(value.subarray(group.first, group.stop), 0.5);
  const x = new CountAxis("drop", drop.subarray(group.first, group.stop));
  const axis = { x, xOf: (place) => drop[place] };
  const figure = verdictFigure(record, [group], fixedReference(level), axis, zoom);
  if (figure.empty || !Number.isFinite(group.mean)) return figure;
  const mean = figure.y.place(group.mean - figure.y.reference.levelOf(group));
  figure.traces.push({
    name: "mean",
    mode: "lines",
    hoverinfo: "skip",
    x: x.whole,
    y: [mean, mean],
    line: { color: COLOURS.blue, width: 1 },
  });
  return figure;
}
