"use strict";
// The chosen group: its result, its drops, and a list of the rejected ones.

const MOST_LISTED = 2000; // rejected drops of one group

class GroupPanel {
  /**
   * `source` knows the page's groups:
   *   groups()       those that it has at hand, in order
   *   recordOf(seq)  a promise of a record that holds that group and its drops
   */
  constructor(source) {
    this.source = source;
    this.section = byId("group");
    this.plot = new Plot(byId("group-drops"));
    this.seq = null; // of the group that is shown
    this.chosen = null; // the seq that the reader has asked for
    byId("earlier").addEventListener("click", () => this.step(-1));
    byId("later").addEventListener("click", () => this.step(1));
    byId("go-to").addEventListener("submit", (event) => {
      event.preventDefault();
      this.goTo(byId("wanted").value.trim());
    });
  }

  /** The reader has chosen a group. */
  async choose(seq) {
    this.chosen = seq;
    this.section.scrollIntoView({ block: "nearest" });
    await this.show(seq);
    this.section.scrollIntoView({ block: "nearest" });
  }

  step(direction) {
    const groups = this.source.groups();
    const place = groups.findIndex((group) => group.seq === this.seq);
    const neighbour = place >= 0 ? groups[place + direction] : null;
    this.choose(neighbour?.seq ?? this.seq + direction);
  }

  /** `23` is the instrument's number: its next use, if numbers repeat. `@13` is a seq. */
  goTo(text) {
    const [, at, digits] = text.match(/^(@?)(\d{1,15})$/) ?? [];
    if (!digits) return this.complain("Write a group's number, such as 12.");
    const [number, groups] = [Number(digits), this.source.groups()];
    if (at) return this.choose(number);
    const named = groups.filter(({ group }) => group === number);
    if (named.length) return this.choose((named.find(({ seq }) => seq > this.seq) ?? named[0]).seq);
    const guess = seqOf(number, groups);
    return guess > 0 ? this.choose(guess) : this.complain(`There is no group ${number}.`);
  }

  complain(text) {
    updateText(byId("group-problem"), text);
  }

  async show(seq) {
    const request = (this.request = {});
    let record;
    try {
      record = await this.source.recordOf(seq);
    } catch (error) {
      return this.complain(error.message);
    }
    if (request !== this.request) return; // another group has been chosen meanwhile
    const [group, isAnother] = [record.bySeq.get(seq), seq !== this.seq];
    this.seq = seq;
    if (isAnother) this.complain("");
    this.section.hidden = false;
    updateText(byId("group-name"), capitalised(groupName(group)));
    updateFacts(byId("group-facts"), groupFacts(group));
    this.listRejected(record.drops, group);
    const describe = (zoom) => groupFigure(record, group, zoom);
    await (isAnother ? this.plot.showAnew(describe) : this.plot.show(describe));
  }

  listRejected(drops, group) {
    const places = dropsOf([group], (place) => drops.reason[place]);
    const rows = places.slice(0, MOST_LISTED).map((place) => {
      const cells = [
        String(drops.drop[place]),
        when(drops.time[place]).slice(-8),
        fixed(drops.value[place]),
        signed(drops.value[place] - group.mean),
        fixed(drops.lof[place]),
        drops.reason[place],
      ];
      return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    });
    updateChildren(byId("rejected").tBodies[0], rows);
    byId("rejected").hidden = !rows.length;
    const verb = `${places.length === 1 ? "is" : "are"} ${group.provisional ? "provisionally " : ""}`;
    const count = places.length ? `${counted(places.length, "drop")} ${verb}` : "No drop is ";
    const cut = places.length > rows.length ? ` The first ${whole(rows.length)} are listed.` : "";
    updateText(byId("rejected-count"), `${count}rejected.${cut}`);
    const reasons = places.map((place) => drops.reason[place]);
    updateFacts(byId("rejected-reasons"), explained(reasons, MEANINGS.reasons));
  }
}

/** For a number that none of these groups has. Earlier groups are probably numbered like them. */
function seqOf(number, groups) {
  const [first] = groups;
  if (!first || Number.isNaN(first.group)) return number;
  return number < first.group ? first.seq - (first.group - number) : NaN;
}

function groupFacts(group) {
  const held = group.stop - group.first;
  const result = [
    ["Mean", `${fixed(group.mean)} ± ${fixed(group.uncertainty)} µGal`],
    ["Scatter", `${fixed(group.scatter)} µGal; the precision is ${fixed(group.precision)}`],
    ["Drops", `${whole(group.n_kept)} kept of ${whole(group.n)}`],
  ];
  const thinned =
    `This page holds ${whole(held)} of them, with every rejected one.` +
    " A report on a shorter period (--start, --end) holds all.";
  return [
    group.station && ["Station", group.station],
    Number.isFinite(group.start) && [
      "Period",
      `${when(group.start)} to ${when(group.end).slice(-8)} UTC`,
    ],
    ...(group.open ? [] : result),
    !group.provisional && held < group.n && ["Thinned", thinned],
    group.provisional && [
      "Provisional",
      "The verdicts can change until the group is closed and stored.",
    ],
    group.left_out && ["Left out", MEANINGS.left_out[group.left_out] ?? group.left_out],
    ...explained(group.flags, MEANINGS.flags).map(([flag, meaning]) => [
      "Flag",
      `${flag}: ${meaning}`,
    ]),
  ].filter(Boolean);
}
