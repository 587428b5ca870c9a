"use strict";
// A browser takes about a second for 10,000 marks, so a crowded figure draws a selection.

/** Every nth item, so that at most so many are left. */
function evenly(items, most) {
  const stride = Math.ceil(items.length / most);
  return stride > 1 ? items.filter((_, i) => i % stride === 0) : items;
}

/** At most so many items: half are the farthest from 0, and half each stretch's two extremes. */
function extremes(items, valueOf, most) {
  if (items.length <= most) return items;
  const values = Float64Array.from(items, (item) => valueOf(item) || 0);
  const far = values.map(Math.abs).sort()[items.length - most / 2 - 1];
  const chosen = Array.from(values, (value) => Math.abs(value) > far);
  const stretch = Math.ceil(items.length / (most / 4));
  for (let start = 0; start < items.length; start += stretch) {
    let [lowest, highest] = [start, start];
    for (let i = start; i < Math.min(start + stretch, items.length); i++) {
      if (values[i] < values[lowest]) lowest = i;
      if (values[i] > values[highest]) highest = i;
    }
    chosen[lowest] = chosen[highest] = true;
  }
  return items.filter((_, i) => chosen[i]);
}

const MOST_PLAIN_GROUPS = 1200;
const MOST_MARKED_GROUPS = 10000; // more than this cover the figure

/** The groups to draw, and a sentence about those that are not drawn. */
function thinGroups(groups, valueOf) {
  const marked = groups.filter((group) => group.marked);
  const plain = groups.filter((group) => !group.marked);
  const drawn = [
    ...extremes(marked, valueOf, MOST_MARKED_GROUPS),
    ...extremes(plain, valueOf, MOST_PLAIN_GROUPS),
  ].sort((a, b) => a.seq - b.seq);
  if (drawn.length === groups.length) return { drawn, note: "" };
  const which =
    marked.length > 0 && marked.length <= MOST_MARKED_GROUPS
      ? "all that are flagged or left out, and the extremes of the others"
      : "the extremes of every stretch";
  const note = `Of ${counted(groups.length, "group")}, ${which} are drawn. Zoom in to see all.`;
  return { drawn, note };
}
