"use strict";

const PAUSE = 300; // ms between requests
let stamp = "";

function announce({ level, text }) {
  const banner = document.getElementById("banner");
  if (banner.textContent !== text) banner.textContent = text;
  banner.className = level;
  document.title = level === "ok" ? "gravimeter: live" : `${level.toUpperCase()}: gravimeter`;
}

async function refresh() {
  const response = await fetch(`state?${stamp}`, { signal: AbortSignal.timeout(3000) });
  const state = await response.json();
  announce(state.banner);
  document.getElementById("facts").innerHTML = state.facts; // the server has escaped its text
  if (state.figures) {
    document.getElementById("groups").innerHTML = state.groups;
    await Promise.all(state.figures.map((figure, place) => draw(place, figure)));
  }
  stamp = state.stamp;
}

(async () => {
  for (;;) {
    await refresh().catch(() =>
      announce({ level: "alarm", text: "This page is out of date: gravimeter watch does not answer" }),
    );
    await new Promise((resume) => setTimeout(resume, PAUSE));
  }
})();
