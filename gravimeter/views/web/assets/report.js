"use strict";
// The report: it reads the data in the page, and draws all occupations or the chosen one.

const REPORT = embedded("report");
const OCCUPATIONS = new Map(REPORT.occupations.map((each) => [each.number, each]));
const MOST_LABELLED = 30; // occupations; more lines would cover the figure
const LETTER_WIDTH = 7.5; // px, in their labels

/** Lets the browser paint between two figures. */
function breathe() {
  return new Promise((resume) => setTimeout(resume));
}

/** Stations lie thousands of µGal apart, so several are drawn each about its own value. */
function referenceOf(result, byOccupation) {
  const levelOf = (number) =>
    OCCUPATIONS.get(number)?.mean ??
    quantile(
      byOccupation.get(number).map(({ median }) => median),
      0.5,
    );
  if (result.mean !== null) return fixedReference(result.mean);
  const levels = new Map([...byOccupation.keys()].map((number) => [number, levelOf(number) ?? 0]));
  if (levels.size === 1) return fixedReference([...levels.values()][0]);
  return {
    levelOf: (group) => levels.get(group.occupation),
    title: "g − its occupation's value (µGal)",
  };
}

/** Add a line where each occupation begins, with its name if there is room before the next. */
function withOccupations(figure, byOccupation, xOf, zoom) {
  if (figure.empty || byOccupation.size < 2) return figure;
  const starts = [...byOccupation]
    .map(([number, groups]) => ({ name: OCCUPATIONS.get(number)?.name ?? "", x: xOf(groups[0]) }))
    .filter(({ x }) => zoom.holds(x))
    .sort((a, b) => a.x - b.x);
  if (starts.length > MOST_LABELLED) return figure;
  const [left, right] = figure.x.whole;
  const letter = (LETTER_WIDTH * (right - left)) / document.body.clientWidth;
  const shapes = starts.map(({ x }) => ({
    type: "line",
    yref: "paper",
    x0: figure.x.toPlotly(x),
    x1: figure.x.toPlotly(x),
    y0: 0,
    y1: 1,
    line: { color: COLOURS.grey, width: 1, dash: "dot" },
  }));
  const annotations = starts.map(({ name, x }, i) => ({
    text: plotlyText(name.slice(0, ((starts[i + 1]?.x ?? right) - x) / letter)),
    x: figure.x.toPlotly(x),
    xanchor: "left",
    y: 1,
    yref: "paper",
    yanchor: "top",
    showarrow: false,
    font: { size: 10 },
    bgcolor: "rgba(255, 255, 255, 0.7)",
  }));
  return { ...figure, layout: { shapes, annotations: annotations.filter(({ text }) => text) } };
}

/** For each figure that shows the chosen occupations, the function that describes it. */
function figuresOf(record, terms, groups, result) {
  const byOccupation = new Map();
  for (const group of groups) {
    if (!byOccupation.has(group.occupation)) byOccupation.set(group.occupation, []);
    byOccupation.get(group.occupation).push(group);
  }
  const reference = referenceOf(result, byOccupation);
  const lines = [...byOccupation]
    .map(([number, groups]) => ({ value: OCCUPATIONS.get(number)?.mean ?? null, groups }))
    .filter(({ value }) => value !== null);
  const levels = { name: "the occupation's value", lines };
  const { xOf } = groupAxis(groups);
  const labelled = (describe) => (zoom) => {
    const figure = describe(zoom);
    const startOf = (group) => (figure.x instanceof TimeAxis ? group.start : xOf(group) - 0.5);
    return withOccupations(figure, byOccupation, startOf, zoom);
  };
  return {
    drops: labelled((zoom) => dropsFigure(record, groups, reference, zoom)),
    means: labelled((zoom) => meansFigure(groups, REPORT.method, reference, levels, zoom)),
    precision: labelled((zoom) => precisionFigure(groups, REPORT.method, zoom)),
    boxes: labelled((zoom) => boxFigure(record, groups, reference, zoom)),
    corrections: (zoom) => correctionsFigure(terms, groups, zoom),
    allan: () => allanFigure(result.allan),
  };
}

/** Each station has its own figure, or else there is one figure and a list to choose from. */
async function drawStations() {
  const list = byId("station-list");
  for (const [place, figure] of [...document.querySelectorAll("figure[id^=station-]")].entries()) {
    const plot = new Plot(figure);
    const draw = () =>
      plot.showAnew((zoom) =>
        stationFigure(REPORT.stations[list?.selectedIndex ?? place], OCCUPATIONS, zoom),
      );
    list?.addEventListener("change", draw);
    await draw();
  }
}

/** Turn each group's name under "Needs attention" into a button that shows that group. */
function linkGroupNames(choose) {
  for (const note of document.querySelectorAll(".attention li.about-groups")) {
    const parts = note.textContent.split(/(group \d+(?: \(@\d+\))?)/).map((part, place) => {
      if (place % 2 === 0) return part;
      const button = element("button", { type: "button", class: "link" }, part);
      button.addEventListener("click", () => choose(Number(part.match(/\d+/g).at(-1))));
      return button;
    });
    note.replaceChildren(...parts);
  }
}

async function drawReport() {
  const record = await readRecord(REPORT.record);
  const terms = {};
  for (const [name, packed] of Object.entries(REPORT.terms))
    terms[name] = rowsOf(await unpack(packed));

  const recordOf = async (seq) => {
    if (!record.bySeq.has(seq)) throw new Error("This report has no such group.");
    return record;
  };
  const panel = new GroupPanel({ groups: () => record.groups, recordOf });
  const choose = (seq) => panel.choose(seq);
  const table = new GroupTable(choose);
  linkGroupNames(choose);
  const plots = new Map();
  const draw = async (name, describe) => {
    if (!byId(name)) return;
    if (!plots.has(name)) plots.set(name, new Plot(byId(name), choose));
    await plots.get(name).showAnew(describe);
    await breathe();
  };
  const drawOccupation = async (number) => {
    const groups = record.groups.filter((group) => !number || group.occupation === number);
    explainReasons(record, groups);
    table.show(groups);
    const figures = figuresOf(record, terms, groups, OCCUPATIONS.get(number) ?? REPORT.campaign);
    for (const [name, describe] of Object.entries(figures)) await draw(name, describe);
    return groups;
  };

  await drawStations();
  await drawOccupation(0);
  await panel.show(REPORT.disturbed ?? record.groups[0].seq);
  await draw("histogram", () => histogramFigure(REPORT.histogram));
  await draw("lof-by-k", () => lofMapFigure(REPORT.sweep));
  await draw("choice-of-k", () => choiceOfKFigure(REPORT.sweep));
  byId("occupation-list")?.addEventListener("change", async ({ target }) => {
    const groups = await drawOccupation(Number(target.value));
    if (!groups.some(({ seq }) => seq === panel.seq)) await panel.show(groups[0].seq);
  });
  document.body.dataset.drawn = "all";
}

/** A link to an occupation opens it. */
addEventListener("hashchange", () => byId(location.hash.slice(1))?.setAttribute("open", ""));

drawReport();
