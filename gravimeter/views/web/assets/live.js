"use strict";
// The live page: it asks `gravimeter watch` for the state, and updates what has changed.

const PAUSE = 300; // ms between requests
const PATIENCE = 8000; // ms to wait for an answer
const SIMULATION = embedded("simulation");
const UNANSWERED = SIMULATION?.ending ?? {
  level: "alarm",
  text: "This page is out of date: gravimeter watch does not answer",
  advice: "Start gravimeter watch --web again. The service does not depend on it.",
};

let stamp = "";
let drawnSummary = "";
let record = { groups: [], bySeq: new Map() };

const choose = (seq) => panel.choose(seq);
const panel = new GroupPanel({ groups: () => record.groups, recordOf });
const table = new GroupTable(choose);
const plots = Object.fromEntries(
  ["drops", "means", "precision"].map((name) => [name, new Plot(byId(name), choose)]),
);

async function ask(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  return response.json();
}

function hasDrops(group) {
  return Boolean(group) && group.first < group.stop;
}

async function recordOf(seq) {
  if (hasDrops(record.bySeq.get(seq))) return record;
  const silence = {
    problem: SIMULATION ? "the simulation has finished" : "gravimeter watch does not answer",
  };
  const answer = await ask(`group?${seq}`).catch(() => silence);
  if (answer.problem) throw new Error(`That group cannot be shown: ${answer.problem}.`);
  return readRecord(answer.record);
}

function announce({ level, text, advice }) {
  const words = level === "finished" ? text : `${level.toUpperCase()} · ${text}`;
  updateChildren(byId("banner"), [element("strong", {}, words), element("span", {}, ` ${advice}`)]);
  byId("banner").className = level;
  document.title = level === "ok" ? "gravimeter: live" : `${level.toUpperCase()}: gravimeter`;
}

/** The server has escaped the text in a card. A list in it is updated line by line. */
function updateCard(card, html) {
  const fresh = element("div", {});
  fresh.innerHTML = html;
  const [list, freshList] = [card, fresh].map((parent) => parent.querySelector("dl"));
  if (list && freshList) updateChildren(list, [...freshList.cloneNode(true).children]);
  updateChildren(card, [...fresh.children]);
}

async function draw(status) {
  const { groups, drops } = record;
  const progress = status?.occupation;
  // Other stations may lie thousands of µGal away, so the figures show only this occupation.
  const own = groups.filter(({ seq }) => !progress || seq > status.seq - progress.n_groups);
  const recent = own.filter(hasDrops);
  const value = SIMULATION?.truth ?? progress?.mean ?? null;
  const reference = fixedReference(
    value ?? quantile(drops.value.subarray(recent.at(-1)?.first), 0.5),
  );
  await drawDrops(record, recent, reference, own.length > 0);

  // What follows changes only with the closed groups, and drawing it again would end a hover.
  const isClosed = (group) => !group.open;
  const closed = groups.filter(isClosed);
  const summary = JSON.stringify([
    closed.map(({ first, stop, ...row }) => row),
    own[0]?.seq,
    value,
  ]);
  if (summary !== drawnSummary) {
    drawnSummary = summary;
    table.show(closed.slice().reverse());
    await drawGroups(own.filter(isClosed), status?.method ?? "", reference, value);
  }
  const seq = panel.chosen ?? closed.at(-1)?.seq;
  if (hasDrops(record.bySeq.get(seq))) await panel.show(seq);
}

async function drawDrops(record, groups, reference, areAwaited) {
  const empty = areAwaited
    ? "The service has not sent the drops yet."
    : "No drop has come yet in this occupation.";
  explainReasons(record, groups);
  await plots.drops.show((zoom) =>
    groups.length ? dropsFigure(record, groups, reference, zoom) : { empty },
  );
}

async function drawGroups(groups, method, reference, value) {
  const levels = {
    name: SIMULATION ? "the truth" : "gravity so far",
    lines: value === null ? [] : [{ value, groups }],
  };
  const nothing = !groups.length && { empty: "No group has closed yet in this occupation." };
  await plots.means.show((zoom) => nothing || meansFigure(groups, method, reference, levels, zoom));
  await plots.precision.show((zoom) => nothing || precisionFigure(groups, method, zoom));
}

async function refresh() {
  const state = await ask(`state?${stamp}`).catch(() => null);
  announce(state?.banner ?? UNANSWERED);
  byId("instrument").hidden = !state || state.banner.level === "finished";
  if (!state) return Boolean(SIMULATION);
  updateText(byId("title"), state.title);
  for (const [name, html] of Object.entries(state.cards)) updateCard(byId(name), html);
  if (state.record) {
    record = await readRecord(state.record);
    await draw(state.status);
    document.body.dataset.drawn = state.stamp;
  }
  stamp = state.stamp;
  return state.banner.level === "finished";
}

/** A fault in drawing must not stop the banner. Drawing gets at most half of the time. */
async function keepRefreshing() {
  const start = performance.now();
  let isFinished = false;
  try {
    isFinished = await refresh();
  } finally {
    const pause = Math.min(Math.max(PAUSE, performance.now() - start), 1000);
    if (!isFinished) setTimeout(keepRefreshing, pause);
  }
}

keepRefreshing();
