"use strict";
// A browser takes about a second for 10,000 marks, so a crowded figure draws a selection.

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** Picks that share of all places evenly. A fixed stride could pick only one of an A10's modes. */
function isPicked(place, share) {
  return (place * GOLDEN_RATIO) % 1 < share;
}

/** About so many of the items, at most. */
function evenly(items, most) {
  return items.length > most ? items.filter((_, i) => isPicked(i, most / items.length)) : items;
}

/** The same, but half of them are those farthest from 0, and each stretch's two extremes. */
function withExtremes(items, valueOf, most) {
  if (items.length <= most) return items;
  const values = Float64Array.from(items, (item) => valueOf(item) || 0);
  const far = values.map(Math.abs).sort()[items.length - most / 4 - 1];
  const share = most / 2 / items.length;
  const chosen = Array.from(values, (value, i) => Math.abs(value) > far || isPicked(i, share));
  const stretch = Math.ceil(items.length / (most / 8));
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
    ...withExtremes(marked, valueOf, MOST_MARKED_GROUPS),
    ...withExtremes(plain, valueOf, MOST_PLAIN_GROUPS),
  ].sort((a, b) => a.seq - b.seq);
  if (drawn.length === groups.length) return { drawn, note: "" };
  const which =
    marked.length > 0 && marked.length <= MOST_MARKED_GROUPS
      ? "all that are flagged or left out, and a sample of the others with their extremes"
      : "a sample and the extremes";
  const note = `Of ${counted(groups.length, "group")}, ${which} are drawn. Zoom in to see all.`;
  return { drawn, note };
}
