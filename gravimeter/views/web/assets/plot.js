"use strict";
// One figure on a page: it draws, keeps its zoom when the data change, and saves itself.

const NARROW = 600; // px; below this width a figure has smaller margins and letters
const SAVED_WIDTH = 1000; // px
const PRINT_SCALE = 3; // so a saved PNG has 300 dots an inch at a width of 25 cm
const LEGEND_ROW = 19; // px
const AXIS_STYLE = {
  showline: true,
  linecolor: "#9aa0a6",
  gridcolor: "rgba(0, 0, 0, 0.07)",
  zerolinecolor: "#c4c8cc",
  ticks: "outside",
  ticklen: 4,
  automargin: true,
};
const CONFIG = { responsive: true, displayModeBar: false, doubleClick: false, showTips: false };

/**
 * `show` takes a function that describes the figure for a zoom. A description has:
 *   traces     plotly's traces
 *   x          a CountAxis or TimeAxis, or plotly's own description of an axis
 *   y          a GravityAxis, or plotly's own description
 *   layout     anything else for plotly's layout
 *   note       a sentence to add to the caption
 *   empty      a sentence to show in place of the figure
 * The zoom has `holds(x)`, and `gravity`: the GravityAxis to keep, if the reader has zoomed.
 */
class Plot {
  /** `onChoose` gets the seq of a group that is clicked: the first item of a mark's customdata. */
  constructor(figure, onChoose = () => {}) {
    this.figure = figure;
    this.div = figure.querySelector(".plot");
    this.onChoose = onChoose;
    this.ranges = {}; // of the axes that are zoomed, by plotly's names
    this.generation = 1;
    this.dragZooms = !matchMedia("(any-pointer: coarse)").matches; // or a swipe could not scroll
    this.addButtons();
    this.div.addEventListener("pointerdown", () => (this.pressed = true), true);
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => setTimeout(() => this.release()), true);
    }
  }

  addButtons() {
    const button = (label, title, action) => {
      const made = element("button", { type: "button", title }, label);
      made.addEventListener("click", () => action(made));
      return made;
    };
    const zoom = button("Zoom", "Let a swipe zoom this figure", (pressed) => {
      this.dragZooms = !this.dragZooms;
      pressed.setAttribute("aria-pressed", this.dragZooms);
      this.draw();
    });
    zoom.hidden = this.dragZooms;
    this.resetButton = button("Show all", "Undo the zoom", () => this.reset());
    this.figure.querySelector(".tools").append(
      this.resetButton,
      zoom,
      button("SVG", "Save this figure as SVG", () => this.save("svg", 1)),
      button("PNG", "Save this figure as PNG, for print", () => this.save("png", PRINT_SCALE)),
    );
  }

  /** Show other data under the same zoom. Drawing during a drag would break the drag off. */
  async show(describe) {
    this.describe = describe;
    this.outdated = this.pressed;
    if (!this.pressed) await this.draw();
  }

  /** Show other data, whole. */
  async showAnew(describe) {
    this.ranges = {};
    this.generation++;
    this.describe = describe;
    await this.draw();
  }

  reset() {
    return this.showAnew(this.describe);
  }

  release() {
    this.pressed = false;
    if (this.outdated) this.show(this.describe);
  }

  async draw() {
    const xRange =
      this.shown?.x instanceof CountAxis && this.ranges.xaxis?.map(this.shown.x.fromPlotly);
    const [from, to] = xRange || [-Infinity, Infinity];
    const isZoomed = Object.keys(this.ranges).length > 0;
    const gravity = isZoomed && this.shown.y instanceof GravityAxis ? this.shown.y : null;
    const shown = this.describe({ holds: (x) => x >= from && x <= to, gravity });
    // Live data move on. A zoom that holds none of them any more keeps only its gravity range.
    if (xRange && (shown.x?.constructor !== this.shown.x.constructor || shown.x.whole[0] > to)) {
      delete this.ranges.xaxis;
      return this.draw();
    }
    updateText(this.figure.querySelector(".note"), shown.note ?? "");
    updateText(this.figure.querySelector(".nothing"), shown.empty ?? "");
    this.figure.classList.toggle("empty", Boolean(shown.empty));
    this.resetButton.hidden = !isZoomed;
    if (shown.empty) {
      this.ranges = {};
      return;
    }
    const isFirst = !this.shown;
    this.shown = shown;
    await Plotly.react(this.div, shown.traces, this.layout(this.div.clientWidth), CONFIG);
    if (isFirst) this.listen();
  }

  /** plotly draws a figure twice if it has to widen a margin, so the usual labels fit in these. */
  margins(isNarrow) {
    const { traces, x, layout } = this.shown;
    const entries = layout?.showlegend === false ? 0 : traces.length + 1;
    const t = 25 + LEGEND_ROW * Math.ceil(entries / (isNarrow ? 2 : 7));
    return { l: isNarrow ? 54 : 80, r: 16, t, b: x instanceof TimeAxis ? 66 : 52 };
  }

  layout(width) {
    const { x, y, layout: { axes: moreAxes, shapes: ownShapes = [], ...more } = {} } = this.shown;
    const isNarrow = width < NARROW;
    const margin = this.margins(isNarrow);
    const [axes, shapes] = [{}, [...ownShapes]];
    for (const [name, axis] of Object.entries({ xaxis: x, yaxis: y, ...moreAxes })) {
      const range = this.ranges[name]?.slice();
      let own = range ? { ...axis, range, autorange: false, dtick: undefined } : axis;
      if (axis instanceof CountAxis)
        own = axis.layout(range?.map(axis.fromPlotly) ?? [...axis.whole]);
      if (axis instanceof GravityAxis) {
        own = axis.layout(range ?? axis.wholeRange(), this.div.clientHeight - margin.t - margin.b);
        shapes.push(...axis.bands(own.range));
      }
      const title = { standoff: 8, ...own.title };
      axes[name] = {
        ...AXIS_STYLE,
        zeroline: name !== "xaxis",
        fixedrange: !this.dragZooms,
        ...own,
        title,
      };
    }
    return {
      margin,
      font: { family: "system-ui, sans-serif", size: isNarrow ? 10 : 12, color: "#22262a" },
      legend: {
        orientation: "h",
        x: isNarrow ? -0.15 : 0,
        y: 1,
        yanchor: "bottom",
        traceorder: "normal",
      },
      uirevision: this.generation, // so that traces hidden in the legend stay hidden
      showlegend: true,
      hovermode: "closest",
      hoverlabel: { align: "left", bgcolor: "#fff" },
      dragmode: this.dragZooms && "zoom",
      shapes,
      ...axes,
      ...more,
    };
  }

  listen() {
    this.div.on("plotly_relayout", (change) => this.keepZoom(change));
    this.div.on("plotly_doubleclick", () => this.reset());
    this.div.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (Array.isArray(customdata)) this.onChoose(customdata[0]);
    });
  }

  /** Draw again for the new ranges, with their own ticks and with marks that were thinned away. */
  keepZoom(change) {
    const names = Object.keys(change)
      .filter((key) => key.includes(".range"))
      .map((key) => key.split(".")[0]);
    for (const name of names) this.ranges[name] = [...this.div.layout[name].range];
    if (names.length) this.draw();
  }

  save(format, scale) {
    const figure = { data: this.div.data, layout: this.layout(SAVED_WIDTH) };
    const size = { width: SAVED_WIDTH, height: this.div.clientHeight, scale };
    return Plotly.downloadImage(figure, { format, filename: this.figure.id, ...size });
  }
}
