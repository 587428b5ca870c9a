"use strict";
// The table of groups: a page at a time, filtered by flag, printed, and saved as CSV.

const PAGE_ROWS = 500;
const MOST_PRINTED = 10000; // rows, which fill about 170 sheets
const [ALL, MARKED, LEFT_OUT] = ["all groups", "flagged or left out", "left out"];
const CSV_COLUMNS =
  "seq group occupation station start end n n_kept mean scatter precision uncertainty flags left_out";

function passesFilter(group, filter) {
  if (filter === MARKED) return group.marked;
  if (filter === LEFT_OUT) return Boolean(group.left_out);
  return filter === ALL || group.flags.includes(filter);
}

class GroupTable {
  constructor(onChoose) {
    this.groups = [];
    this.start = 0; // the page's first row
    this.filter = byId("filter");
    this.body = byId("groups").tBodies[0];
    this.filter.addEventListener("change", () => this.turnTo(0));
    byId("page-before").addEventListener("click", () => this.turnTo(this.start - PAGE_ROWS));
    byId("page-after").addEventListener("click", () => this.turnTo(this.start + PAGE_ROWS));
    byId("save-table").addEventListener("click", () =>
      saveCsv([...this.groups].sort((a, b) => a.seq - b.seq)),
    );
    this.body.addEventListener("click", ({ target }) => {
      const isSelecting = !getSelection().isCollapsed && target.tagName !== "BUTTON";
      if (!isSelecting) onChoose(Number(target.closest("tr").dataset.seq));
    });
    const printing = matchMedia("print");
    printing.addEventListener("change", () => this.fill(printing.matches));
    addEventListener("beforeprint", () => this.fill(true));
    addEventListener("afterprint", () => this.fill(false));
  }

  /** A table of more than one page starts with the groups that need attention. */
  show(groups) {
    this.groups = groups;
    this.hasStations = groups.some(({ station }) => station !== groups[0].station);
    const flags = [...new Set(groups.flatMap((group) => group.flags))].sort();
    const counts = [ALL, MARKED, LEFT_OUT, ...flags]
      .map((name) => [name, groups.filter((group) => passesFilter(group, name)).length])
      .filter(([name, count]) => count || name === ALL);
    const wanted = groups.length > PAGE_ROWS ? MARKED : this.filter.value;
    const options = counts.map(([value, count]) =>
      element("option", { value }, `${value} (${whole(count)})`),
    );
    updateChildren(this.filter, options);
    this.filter.value = counts.some(([name]) => name === wanted) ? wanted : ALL;
    updateFacts(byId("group-flags"), explained(flags, MEANINGS.flags));
    this.turnTo(0);
  }

  turnTo(start) {
    this.start = start;
    this.fill(false);
  }

  /** Paper gets a short table whole, and of a long one every group that needs attention. */
  fill(isPrinted) {
    const onPaper = this.groups.length > PAGE_ROWS ? MARKED : ALL;
    const filter = isPrinted ? onPaper : this.filter.value;
    const passing = this.groups.filter((group) => passesFilter(group, filter));
    const [start, most] = isPrinted ? [0, MOST_PRINTED] : [this.start, PAGE_ROWS];
    const shown = passing.slice(start, start + most);
    updateChildren(
      this.body,
      shown.map((group) => groupRow(group, this.hasStations)),
    );
    const isPaged = shown.length < passing.length;
    byId("pages").hidden = !isPaged;
    byId("page-before").disabled = this.start === 0;
    byId("page-after").disabled = this.start + PAGE_ROWS >= passing.length;
    const rows = `Rows ${whole(start + 1)} to ${whole(start + shown.length)} are shown.`;
    const sentences = [
      !this.groups.length && "No group has closed yet.",
      filter !== ALL &&
        `Of ${counted(this.groups.length, "group")}, these ${whole(passing.length)} are listed: ${filter}.`,
      isPaged && rows,
    ];
    updateText(byId("table-note"), sentences.filter(Boolean).join(" "));
  }
}

function groupRow(group, hasStations) {
  const name = groupName(group).replace("group ", "");
  const remarks = [...group.flags, ...(group.left_out ? [`(left out: ${group.left_out})`] : [])];
  const cells = [
    element("button", { type: "button", class: "link", title: "Show this group's drops" }, name),
    when(group.start),
    `${group.n_kept}/${group.n}`,
    ...[group.mean, group.scatter, group.precision, group.uncertainty].map((value) => fixed(value)),
    remarks.join(" "),
  ];
  const state = group.left_out ? "left-out" : group.marked ? "flagged" : "";
  const attributes = { "data-seq": group.seq, class: state };
  const row = element("tr", attributes, ...cells.map((cell) => element("td", {}, cell)));
  if (hasStations) row.firstChild.append(" ", element("small", {}, group.station));
  return row;
}

/** A spreadsheet would run text that begins like a formula, unless an apostrophe comes first. */
function csvText(text) {
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return safe ? `"${safe.replaceAll('"', '""')}"` : "";
}

function csvCell(group, name) {
  const value = name === "flags" ? group.flags.join(" ") : group[name];
  if (typeof value === "string") return csvText(value);
  if (!Number.isFinite(value)) return "";
  return name === "start" || name === "end" ? isoTime(value) : String(value);
}

function saveCsv(groups) {
  const names = CSV_COLUMNS.split(" ").filter((name) => name in (groups[0] ?? {}));
  const rows = [names, ...groups.map((group) => names.map((name) => csvCell(group, name)))];
  const byteOrderMark = "\ufeff"; // without it, Excel does not read UTF-8
  const text = byteOrderMark + rows.map((row) => `${row.join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "groups.csv" }).click();
}
