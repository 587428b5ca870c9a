"use strict";
// Figures of the groups' means and precisions. Both pages use them.

const THREE_SIGMA = "one-pass 3σ";

function groupHover(group, value) {
  return hoverText(
    value,
    groupName(group) + (group.station ? `, ${group.station}` : ""),
    group.flags.join(", "),
    group.left_out && `left out ${MEANINGS.left_out[group.left_out] ?? group.left_out}`,
    Number.isFinite(group.start) && `${when(group.start)} UTC`,
  );
}

/**
 * What a figure of groups shows, from back to front. Each series has its groups, its style,
 * and the `prefix` of the columns that hold its numbers.
 */
function groupSeries(groups, method) {
  const size = groups.length > CROWD ? 3 : 7;
  const used = groups.filter((group) => !group.left_out);
  const series = [
    {
      name: THREE_SIGMA,
      groups: used.filter((group) => Number.isFinite(group.three_sigma_mean)),
      prefix: "three_sigma_",
      marker: { color: COLOURS.orange, symbol: "diamond-open", size: size + 1, opacity: 0.8 },
    },
    {
      name: "left out",
      groups: groups.filter((group) => group.left_out),
      prefix: "",
      marker: { color: COLOURS.grey, symbol: "x", size: size + 3 },
    },
    {
      name: `${method}, even groups`,
      groups: used.filter((group) => group.second_mode),
      prefix: "",
      marker: { color: COLOURS.purple, symbol: "square", size },
    },
    {
      name: method,
      groups: used.filter((group) => !group.second_mode),
      prefix: "",
      marker: { color: COLOURS.blue, size },
    },
  ];
  return series.filter((each) => each.groups.length);
}

function seriesTrace({ name, groups, marker }, order, { x, xOf }, yOf, valueOf) {
  return {
    name: plotlyText(name),
    uid: name.replaceAll(/\W/g, ""),
    legendrank: 10 - order,
    mode: "markers",
    marker,
    x: groups.map((group) => x.toPlotly(xOf(group))),
    y: groups.map(yOf),
    customdata: groups.map((group) => [group.seq]),
    hovertext: groups.map((group) => groupHover(group, `${valueOf(group)} µGal by ${name}`)),
    hoverinfo: "text",
  };
}

/** `yOf` places an item's value, moved by so many of its uncertainties. */
function errorBars(items, yOf, color) {
  return {
    symmetric: false,
    array: items.map((item) => yOf(item, 1) - yOf(item, 0)),
    arrayminus: items.map((item) => yOf(item, 0) - yOf(item, -1)),
    color,
    thickness: 1,
    width: 0,
  };
}

function flagRings(groups, { x, xOf }, yOf) {
  const flagged = groups.filter((group) => group.flags.length);
  const size = groups.length > CROWD ? 6 : 15;
  const rings = {
    name: "flagged",
    uid: "flagged",
    mode: "markers",
    hoverinfo: "skip",
    marker: { symbol: "square-open", color: COLOURS.red, size },
    x: flagged.map((group) => x.toPlotly(xOf(group))),
    y: flagged.map(yOf),
  };
  return flagged.length ? [rings] : [];
}

/** A level line over each of the `lines`, which have a `value` and their `groups`. */
function levelTrace(name, lines, { x, xOf }, y, color) {
  const ends = lines.flatMap(({ value, groups }) => {
    const level = y.place(value - y.reference.levelOf(groups[0]));
    const span = lines.length > 1 ? extent(groups.map(xOf)) : x.whole;
    return [...span.map((end) => [x.toPlotly(end), level]), [null, null]];
  });
  return {
    name,
    mode: "lines",
    hoverinfo: "skip",
    line: { color, width: 1.5 },
    x: ends.map(([end]) => end),
    y: ends.map(([, level]) => level),
  };
}

/** `levels` has a `name`, and `lines` for `levelTrace`. */
function meansFigure(groups, method, reference, levels, zoom) {
  const axis = groupTimeline(groups);
  const { levelOf } = zoom.gravity?.reference ?? reference;
  const inView = groups.filter(
    (group) => Number.isFinite(group.mean) && zoom.holds(axis.xOf(group)),
  );
  if (!inView.length && !zoom.gravity) return { empty: "No group has a mean." };
  const { drawn, note } = thinGroups(inView, (group) => group.mean - levelOf(group));
  const series = groupSeries(drawn, method);
  const used = drawn.filter((group) => !group.left_out);

  /** The offset of a group's mean, moved by so many of its uncertainties. */
  const offset = (group, prefix, uncertainties = 0) =>
    group[`${prefix}mean`] - levelOf(group) + uncertainties * (group[`${prefix}uncertainty`] || 0);
  const ends = ({ groups, prefix }) =>
    groups.flatMap((group) => [offset(group, prefix, -1), offset(group, prefix, 1)]);
  const lineOffsets = levels.lines.map((line) => line.value - levelOf(line.groups[0]));
  const y =
    zoom.gravity ??
    new GravityAxis(reference, ends({ groups: used.length ? used : drawn, prefix: "" }), [
      ...series.flatMap(ends),
      ...lineOffsets,
    ]);

  const traces = series.map((each, order) => {
    const { groups, prefix, marker } = each;
    const yOf = (group, uncertainties = 0) => y.place(offset(group, prefix, uncertainties));
    const valueOf = (group) =>
      `${fixed(group[`${prefix}mean`])} ± ${fixed(group[`${prefix}uncertainty`])}`;
    const error_y = { ...errorBars(groups, yOf, marker.color), visible: drawn.length <= CROWD };
    return { ...seriesTrace(each, order, axis, (group) => yOf(group), valueOf), error_y };
  });
  if (levels.lines.length)
    traces.unshift(levelTrace(levels.name, levels.lines, axis, y, COLOURS.green));
  traces.push(...flagRings(drawn, axis, (group) => y.place(offset(group, ""))));
  return { traces, x: axis.x, y, note };
}

function precisionFigure(groups, method, zoom) {
  const axis = groupTimeline(groups);
  const known = groups.filter((group) => Number.isFinite(group.precision));
  if (!known.length) return { empty: "No group has enough drops for a precision." };
  const usual = quantile(
    known.map((group) => group.precision),
    0.5,
  );
  const inView = known.filter((group) => zoom.holds(axis.xOf(group)));
  const { drawn, note } = thinGroups(inView, (group) => group.precision - usual);
  const traces = groupSeries(drawn, method).map((each, order) => {
    const yOf = (group) => group[`${each.prefix}precision`];
    return seriesTrace(each, order, axis, yOf, (group) => fixed(yOf(group), 3));
  });
  const sizes = known.flatMap((group) => [group.precision, group.three_sigma_precision]);
  return { traces, x: axis.x, y: sizeAxis("precision (µGal)", sizes), note };
}
