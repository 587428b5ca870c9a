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
  const shown = record; // the next one may come before a zoom draws this one again
  const closed = shown.groups.filter((group) => !group.open);
  const progress = status?.occupation;
  // Other stations may lie thousands of µGal away, so only this occupation is drawn.
  const isOwn = (group) => !progress || group.seq > status.seq - progress.n_groups;
  const groups = closed.filter(isOwn);
  const recent = shown.groups.filter((group) => isOwn(group) && hasDrops(group));
  const value = SIMULATION?.truth ?? progress?.mean ?? null;
  const reference = fixedReference(
    value ?? quantile(shown.drops.value.subarray(recent.at(-1)?.first), 0.5),
  );
  const levels = {
    name: SIMULATION ? "the truth" : "gravity so far",
    lines: value === null ? [] : [{ value, groups }],
  };
  const method = status?.method ?? "";
  const noDrop = () => ({ empty: "No drop has come yet in this occupation." });
  const noGroup = () => ({ empty: "No group has closed yet in this occupation." });

  table.show(closed.slice().reverse());
  explainReasons(shown, recent);
  await plots.drops.show(
    recent.length ? (zoom) => dropsFigure(shown, recent, reference, zoom) : noDrop,
  );
  await plots.means.show(
    groups.length ? (zoom) => meansFigure(groups, method, reference, levels, zoom) : noGroup,
  );
  await plots.precision.show(
    groups.length ? (zoom) => precisionFigure(groups, method, zoom) : noGroup,
  );

  // Until the reader chooses a group, the panel shows the last one.
  const seq = panel.isChosen ? panel.seq : closed.at(-1)?.seq;
  if (hasDrops(record.bySeq.get(seq))) await panel.show(seq);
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
