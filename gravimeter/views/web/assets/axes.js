"use strict";
// The two special axes: gravity, on which a wild drop neither flattens the rest nor falls off,
// and time, which is UTC in every browser.

const BAND_SHARE = 0.6; // the height of a logarithmic band, as a share of the linear half-range
const USUAL_REACH = 4.5; // upper quartiles of the offsets' sizes; 5.2 σ of normal noise
const LINEAR_STRETCH = 1.5; // the linear range grows by up to this, if that spares it a band
const TICK_GAP = 16; // px; the least distance between two labels
const TICK_SPACING = 24; // px; the least one in a run of evenly spaced labels
const LONG_LABEL = 1e4; // µGal
const PADDING = 0.04; // of an axis, at each end

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

/** About so many round numbers from low to high. */
function roundNumbers(low, high, count) {
  if (!(high > low)) return [];
  const step = roundStep((high - low) / Math.max(count, 2));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** The least and the greatest of the values that are numbers. */
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 0];
}

function quantile(values, share) {
  const known = Float64Array.from(values).filter(Number.isFinite).sort();
  return known[Math.floor(share * known.length)];
}

/** If all long labels are powers of ten they are written as such, which keeps the margin narrow. */
function tickLabels(offsets) {
  const power = (offset) => Math.log10(Math.abs(offset));
  const long = offsets.filter((offset) => Math.abs(offset) >= LONG_LABEL);
  const powers = long.map(power).every(Number.isInteger) ? long : [];
  return offsets.map((offset) =>
    powers.includes(offset)
      ? `${spaced(10 * Math.sign(offset))}<sup>${power(offset)}</sup>`
      : spaced(offset),
  );
}

/** What gravity is drawn relative to: here, one round value for all groups. */
function fixedReference(gravity) {
  const origin = Math.round(gravity) || 0;
  const title = `g ${origin < 0 ? "+" : "−"} ${spaced(Math.abs(origin))} (µGal)`;
  return { levelOf: () => origin, title };
}

/** Offsets from a reference: linear near 0, and logarithmic in a band on either side. */
class GravityAxis {
  /** It is linear over nearly all `usual` offsets, and wide enough for the `others` too. */
  constructor(reference, usual, others) {
    this.reference = reference;
    this.domain = [0, 1]; // the share of the figure's height that it takes
    [this.low, this.high] = extent([...extent(usual), ...extent(others)]);
    const sizes = usual.map(Math.abs);
    const farthest = Math.max(-this.low, this.high);
    const reach = Math.min(extent(sizes)[1], USUAL_REACH * quantile(sizes, 0.75)) || farthest || 1;
    const step = roundStep(reach / 5);
    const linear = step * Math.ceil(reach / step);
    this.linear = farthest < LINEAR_STRETCH * linear ? Math.max(farthest, linear) : linear;
  }

  /** The height of one factor of ten in the band on that side. */
  decade(sign) {
    const farthest = sign > 0 ? this.high : -this.low;
    return (BAND_SHARE * this.linear) / Math.log10(Math.max(farthest / this.linear, 10));
  }

  /** Where on the axis an offset is drawn. */
  place(offset) {
    const [sign, size] = [Math.sign(offset), Math.abs(offset)];
    if (!(size > this.linear)) return offset;
    return sign * (this.linear + this.decade(sign) * Math.log10(size / this.linear));
  }

  offsetAt(place) {
    const [sign, size] = [Math.sign(place), Math.abs(place)];
    if (size <= this.linear) return place;
    return sign * this.linear * 10 ** Math.min((size - this.linear) / this.decade(sign), 20);
  }

  wholeRange() {
    const [low, high] = [this.place(this.low), this.place(this.high)];
    const padding = 1.5 * PADDING * (high - low) || 1;
    return [low - padding, high + padding];
  }

  /** Round offsets within a range of places, the roundest first. They may crowd each other. */
  tickCandidates([bottom, top], pixels) {
    const [low, high] = [this.offsetAt(bottom), this.offsetAt(top)];
    const within = (from, to) => {
      const [first, last] = [Math.max(from, low), Math.min(to, high)];
      const share = (this.place(last) - this.place(first)) / (top - bottom);
      return roundNumbers(first, last, (share * pixels) / TICK_SPACING);
    };
    const inBand = (sign) => {
      const [near, far] = sign > 0 ? [low, high] : [-high, -low];
      if (far < 10 * Math.max(near, this.linear) && near > 0) {
        return sign > 0 ? within(this.linear, Infinity) : within(-Infinity, -this.linear);
      }
      const powers = Array.from(
        { length: 20 },
        (_, i) => 10 ** (Math.floor(Math.log10(this.linear)) + i),
      );
      const digits = far > 300 * Math.max(near, this.linear) ? [1] : [1, 5, 2];
      const sizes = digits.flatMap((digit) => powers.map((power) => digit * power));
      return sizes.filter((size) => size > this.linear).map((size) => sign * size);
    };
    const all = [...within(-this.linear, this.linear), ...inBand(1), ...inBand(-1)];
    return all.filter((offset) => offset >= low && offset <= high);
  }

  /** plotly's description of the axis, when it shows that range of places in a figure so high. */
  layout(range, height) {
    const { domain } = this;
    const pixels = height * (domain[1] - domain[0]);
    const gap = (TICK_GAP * (range[1] - range[0])) / pixels;
    const [tickvals, offsets] = [[], []];
    for (const offset of this.tickCandidates(range, pixels)) {
      const place = this.place(offset);
      if (tickvals.some((taken) => Math.abs(taken - place) < gap)) continue;
      tickvals.push(place);
      offsets.push(offset);
    }
    const ticktext = tickLabels(offsets);
    return { title: { text: this.reference.title }, domain, range, tickvals, ticktext };
  }

  /** A shade over each logarithmic band within a range of places. */
  bands([bottom, top]) {
    const spans = [];
    if (Math.max(this.high, this.offsetAt(top) / 2) > this.linear) spans.push([this.linear, top]);
    if (Math.min(this.low, this.offsetAt(bottom) / 2) < -this.linear)
      spans.push([bottom, -this.linear]);
    return spans
      .filter(([y0, y1]) => y0 < y1)
      .map(([y0, y1], i) => ({
        type: "rect",
        xref: "paper",
        x0: 0,
        x1: 1,
        y0,
        y1,
        layer: "below",
        line: { width: 0 },
        fillcolor: "rgba(150, 140, 90, 0.13)",
        name: "logarithmic scale",
        showlegend: i === 0,
      }));
  }
}

/** A horizontal axis of counts, such as of groups or drops. */
class CountAxis {
  /** `values` are all that it must hold, and it reaches at least `margin` beyond them. */
  constructor(title, values, margin = 0.7) {
    const [low, high] = extent(values);
    const padding = Math.max((PADDING / 2) * (high - low), margin);
    this.title = title;
    this.whole = [low - padding, high + padding];
  }

  toPlotly(value) {
    return value;
  }

  fromPlotly(value) {
    return value;
  }

  layout(range) {
    const ticks = range[1] - range[0] < 8 ? { dtick: 1 } : {};
    return { title: { text: this.title }, type: "linear", range, tickformat: "d", ...ticks };
  }
}

/** plotly shows numbers in the browser's zone, but text as it is written. So it is given text. */
class TimeAxis extends CountAxis {
  constructor(times, margin = 30) {
    super("time (UTC)", times, margin);
  }

  toPlotly(seconds) {
    return isoTime(seconds).slice(0, -1);
  }

  /** plotly leaves out the parts of a time that are zero. */
  fromPlotly(text) {
    const [day, time = "00"] = text.split(/[ T]/);
    const [hours, minutes = 0, seconds = 0] = time.split(":").map(Number);
    return Date.parse(day) / 1000 + 3600 * hours + 60 * minutes + seconds;
  }

  layout(range) {
    return { title: { text: this.title }, type: "date", range: range.map(this.toPlotly) };
  }
}

/** An axis of groups, by the instrument's numbers if they rise; and each group's place on it. */
function groupAxis(groups) {
  const rising = groups.every(({ group }, i) => group > (groups[i - 1]?.group ?? -1));
  const isSeq = groups.every(({ group }) => Number.isNaN(group));
  const xOf = rising ? ({ group }) => group : ({ seq }) => seq;
  const title = rising || isSeq ? "group" : "group, counted from the start (@)";
  return { x: new CountAxis(title, groups.map(xOf)), xOf };
}

/** As `groupAxis`, but by the groups' starts if all have a date. */
function groupTimeline(groups) {
  if (!groups.every(({ start }) => Number.isFinite(start))) return groupAxis(groups);
  const margin = Math.max((groups[0].end - groups[0].start) / 2 || 0, 30);
  const xOf = ({ start }) => start;
  return { x: new TimeAxis(groups.map(xOf), margin), xOf };
}

/** An ordinary axis, as plotly describes it. */
function titled(text, more = {}) {
  return { title: { text }, ...more };
}

/** An axis for a size such as a precision: from 0, or logarithmic if the sizes lie far apart. */
function sizeAxis(title, sizes) {
  const [least, greatest] = extent(sizes.filter((size) => size > 0));
  if (greatest <= 8 * least) return titled(title, { type: "linear", rangemode: "tozero" });
  return logAxis(title, sizes);
}

/** Its ticks are at 1, 2 and 5 times the powers of ten or, if those would crowd, at the powers. */
function logAxis(title, sizes) {
  const [least, greatest] = extent(sizes.filter((size) => size > 0));
  const ticks = { dtick: greatest > 60 * least ? 1 : "D2", minorloglabels: "complete" };
  return titled(title, { type: "log", exponentformat: "none", ...ticks });
}
