"use strict";
// The groups and drops that a page draws. packing.py describes how they are sent.

const MISSING = 2 ** 52;
const STEP_ARRAYS = { 1: Int8Array, 2: Int16Array, 4: Int32Array, 8: Float64Array };

async function inflate(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpackColumn({ data, width, decimals, words }) {
  const planes = await inflate(data);
  const length = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < length; i++) bytes[i * width + plane] = planes[plane * length + i];
  }
  const steps = new STEP_ARRAYS[width](bytes.buffer);
  const values = new Float64Array(length);
  const unit = 10 ** decimals;
  for (let i = 0, sum = 0; i < length; i++) {
    sum += steps[i];
    values[i] = sum === MISSING ? NaN : sum / unit;
  }
  return words ? Array.from(values, (code) => words[code]) : values;
}

/** An array for each column's name. */
async function unpack(packed) {
  const columns = {};
  for (const [name, column] of Object.entries(packed)) columns[name] = await unpackColumn(column);
  return columns;
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return Array.from(columns[names[0]], (_, i) => {
    const row = {};
    for (const name of names) row[name] = columns[name][i];
    return row;
  });
}

/**
 * `groups` is a list of objects, and `drops` holds columns, since there may be a million.
 * A group's drops are those from its `first` to before its `stop`.
 */
async function readRecord(packed) {
  const groups = rowsOf(await unpack(packed.groups));
  const drops = await unpack(packed.drops);
  let place = 0;
  for (const group of groups) {
    group.flags = group.flags ? group.flags.split(" ") : [];
    group.marked = group.flags.length > 0 || Boolean(group.left_out);
    while (drops.seq[place] < group.seq) place++;
    group.first = place;
    while (drops.seq[place] === group.seq) place++;
    group.stop = place;
  }
  const bySeq = new Map(groups.map((group) => [group.seq, group]));
  return { groups, drops, bySeq };
}

/** The places in `record.drops` of those drops of the groups that pass a test. */
function dropsOf(groups, passes) {
  const places = [];
  for (const group of groups) {
    for (let place = group.first; place < group.stop; place++) {
      if (passes(place, group)) places.push(place);
    }
  }
  return places;
}
