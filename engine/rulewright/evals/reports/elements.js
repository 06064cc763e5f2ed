"use strict";

const byId = (id) => document.getElementById(id);
const head = JSON.parse(byId("head").textContent);
const runs = [...document.querySelectorAll("script.run")].map((each) => JSON.parse(each.textContent));
const comparing = Boolean(head.pairs);

const WORDS = { pass: "passed", fail: "failed", abstain: "undecided", error: "crashed", skip: "skipped" };
const word = (status) => WORDS[status] ?? status.replace("_", " ");
const number = (count) => count.toLocaleString("en");
const isUnmet = (result) => result.status !== "pass" && result.status !== "skip";
const unmet = (row) => row?.results.filter(isUnmet) ?? [];

// Strings become text nodes, so nothing from a log is ever parsed as markup.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

function button(name, onclick, ...children) {
  return Object.assign(el(`button.${name}`, ...children), { onclick });
}

const badge = (status) => el(`span.badge.${status}`, word(status));

function bar(parts, whole) {
  const pieces = parts.filter(([, count]) => count).map(([status, count]) => {
    const piece = el(`span.${status}`);
    piece.style.width = `${(100 * count) / whole}%`;
    piece.title = `${number(count)} ${word(status)}`;
    return piece;
  });
  return el("span.bar", pieces);
}
