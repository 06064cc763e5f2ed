"use strict";

const byId = (id) => document.getElementById(id);
const head = JSON.parse(byId("head").textContent);
const runs = [...document.querySelectorAll("script.run")].map((each) => JSON.parse(each.textContent));
const comparing = Boolean(head.pairs);

const WORDS = {
  pass: "passed",
  fail: "failed",
  abstain: "undecided",
  error: "crashed",
  skip: "skipped",
  new_failing: "new, not passing",
  no_rule: "no rule applied",
  would_deny: "would be denied",
  would_hold: "would be held",
};
const word = (status) => WORDS[status] ?? status.replace("_", " ");
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const isUnmet = (result) => result.status !== "pass" && result.status !== "skip";
const unmet = (row) => row?.results.filter(isUnmet) ?? [];
const stepsOf = (row) => row?.trace?.steps ?? [];

// Strings become text nodes, so nothing from a log is ever parsed as markup.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
}

function button(name, onclick, ...children) {
  return Object.assign(el(`button.${name}`, ...children), { onclick });
}

const badge = (status) => el(`span.badge.${status}`, word(status));
const block = (title, content) => el("div", el("h4", title), el("pre", content));

// A pass is green only where it is a plain one.
function rowBadge(row) {
  const ran = row.results.some((result) => result.severity === "error" && result.status === "pass");
  if (row.passed && row.waived) return el("span.badge.waived", "passed by waiver");
  return row.passed && !ran ? badge("no_rule") : badge(row.status);
}

function bar(parts, whole) {
  const pieces = parts.filter(([, count]) => count).map(([status, count]) => {
    const piece = el(`span.${status}`);
    piece.style.width = `${(100 * count) / whole}%`;
    piece.title = `${number(count)} ${word(status)}`;
    return piece;
  });
  const node = el("span.bar", pieces);
  node.role = "img";
  node.ariaLabel = pieces.map((piece) => piece.title).join(", ") || "none";
  return node;
}

function table(titles, rows) {
  const line = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell)));
  return el("table", el("thead", line("th", titles)), el("tbody", rows.map((cells) => line("td", cells))));
}
