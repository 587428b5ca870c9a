"use strict";
// Numbers, times and names as text, and text as elements. Times are Unix seconds, shown in UTC.

const NO_VALUE = "–";
const THIN_SPACE = "\u202f";
const ENGLISH = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

function byId(id) {
  return document.getElementById(id);
}

/** Data that Python has written into the page. */
function embedded(id) {
  return JSON.parse(byId(id).textContent);
}

/** What the reasons, the flags and the causes for leaving a group out mean. */
const MEANINGS = embedded("meanings");

function fixed(value, decimals = 2) {
  return Number.isFinite(value) ? value.toFixed(decimals).replace("-", "−") : NO_VALUE;
}

function signed(value, decimals = 2) {
  return (value > 0 ? "+" : "") + fixed(value, decimals);
}

/** With its thousands set apart, as on an axis. */
function spaced(value) {
  return ENGLISH.format(value || 0)
    .replaceAll(",", THIN_SPACE)
    .replace("-", "−");
}

function whole(count) {
  return ENGLISH.format(count);
}

function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function isoTime(seconds) {
  return new Date(Math.round(1000 * seconds)).toISOString();
}

function when(seconds) {
  return Number.isFinite(seconds) ? isoTime(seconds).slice(0, 19).replace("T", " ") : NO_VALUE;
}

/** As the terminal names a group: by the instrument's number, and by `@seq` if that differs. */
function groupName({ seq, group }) {
  return Number.isNaN(group) || group === seq ? `group ${seq}` : `group ${group} (@${seq})`;
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** plotly reads labels as markup, so a user's text must pass through this. */
function plotlyText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Strings among the children stay text. */
function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/**
 * Give an element these children. Those that it has already are left in place,
 * so that text which the reader has selected stays selected.
 */
function updateChildren(parent, children) {
  const wanted = new Set(children.map((child) => child.outerHTML));
  for (const child of [...parent.children]) {
    if (!wanted.has(child.outerHTML)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of children) {
    if (next?.outerHTML === child.outerHTML) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function updateText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Fill a description list with pairs of a name and its text. */
function updateFacts(list, pairs) {
  const items = pairs.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  updateChildren(list, items);
}

/** Each of the names once, paired with its meaning. */
function explained(names, meanings) {
  return [...new Set(names)].map((name) => [name, meanings[name] ?? ""]);
}
