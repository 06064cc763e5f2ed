const PAGE = 50;
const ORDER = comparing ? Object.keys(head.counts) : ["unchecked", "fail", "undecided", "pass"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((key) => [key, ""]));
const NO_STEP = { run: "", step: "" };

// The paths of one run start alike, and the list has room only for their start.
const fileName = (row) => row.where?.split(/[\\/]/).at(-1);

function readCases() {
  const all = comparing
    ? head.pairs.map(([label, status, why, before, after]) => ({ label, status, why, rows: [runs[0][before], runs[1][after]] }))
    : runs[0].map((row, index) => ({ label: row.id ?? row.where ?? `#${index + 1}`, short: row.id ?? fileName(row), status: row.status, rows: [row] }));
  const taken = new Set();
  for (const [index, each] of all.entries()) {
    each.key = taken.has(each.label) || !each.label ? `${each.label} @${index + 1}` : each.label;
    taken.add(each.key);
  }
  return all.sort((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
}

const cases = readCases();
let view = readAddress();
// What is on the screen. Only what differs from the view is drawn again, so that the focus stays where it is.
const drawn = { filters: null, matching: [], page: null, selected: undefined };

const strings = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(strings) : [value ?? ""]);
const unmetIds = (each) => [...new Set(each.rows.flatMap(unmet).map((result) => result.rule_id))];
const waivedIds = (each) => each.rows.flatMap((row) => row?.waived ?? []).map((waived) => waived.rule_id);

function searchable(each) {
  const ofStep = (step) => [step.name, step.text, step.arguments, step.result, step.error];
  const ofResult = (result) => [result.rule_id, (result.findings ?? []).map(({ message, hint, path, call_id }) => [message, hint, path, call_id])];
  const ofRow = (row) => {
    const { input, output, source } = row.trace ?? {};
    return [row.id, row.where, row.error, input, output, source, stepsOf(row).map(ofStep), unmet(row).map(ofResult), row.finding_ids, row.waived];
  };
  return (each.text ??= strings([each.label, each.rows.filter(Boolean).map(ofRow)]).join("\n").normalize().toLowerCase());
}

function hasCalls(each, kind) {
  const row = each.rows.at(-1);
  return kind === "unguarded" ? Boolean(row?.unguarded) : stepsOf(row).some((step) => step.gate === kind);
}

function matches() {
  const words = view.q.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  return cases.filter((each) =>
    (!view.status || each.status === view.status) &&
    (!view.rule || unmetIds(each).includes(view.rule) || waivedIds(each).includes(view.rule)) &&
    (!view.calls || hasCalls(each, view.calls)) &&
    words.every((text) => searchable(each).includes(text)));
}

function go(changes, { replace = false } = {}) {
  view = { ...view, ...changes };
  writeAddress(view, replace);
  draw();
}

const openCase = (each, options) => go({ case: each.key, ...NO_STEP }, options);
const caseBadge = (each) => (comparing ? badge(each.status) : rowBadge(each.rows[0]));

function draw() {
  const filters = JSON.stringify(FILTERS.map((key) => view[key]));
  if (filters !== drawn.filters) {
    for (const key of FILTERS) if (byId(key).value !== view[key]) byId(key).value = view[key];
    Object.assign(drawn, { filters, matching: matches(), page: null, selected: undefined });
  }
  const selected = (view.case ? cases.find((each) => each.key === view.case) : drawn.matching[0]) ?? null;
  const position = drawn.matching.indexOf(selected);
  const page = Math.floor(Math.max(position, 0) / PAGE);
  if (page !== drawn.page) drawList(page);
  markCurrent(position - page * PAGE);
  if (selected !== drawn.selected || !selected) drawCase(selected);
  const side = byId("detail").querySelectorAll(".side")[Number(view.run)];
  if (view.step && side) revealStep(side, view.step);
}

function drawList(page) {
  const from = page * PAGE;
  const total = drawn.matching.length;
  const entries = drawn.matching.slice(from, from + PAGE).map((each) => {
    const gist = unmetIds(each).join(", ") || each.rows.findLast(Boolean).trace?.input?.slice(0, 100);
    const choose = () => {
      openCase(each);
      showDetail();
    };
    return button("case", choose, el("b", each.short ?? each.label), caseBadge(each), el("span.quiet", gist));
  });
  drawn.page = page;
  byId("list").replaceChildren(...entries);
  byId("count").textContent = total ? `${number(from + 1)}–${number(from + entries.length)} of ${number(total)}` : "0 of 0";
  // A button that is truly disabled would drop the focus.
  byId("previous").ariaDisabled = page === 0;
  byId("next").ariaDisabled = from + PAGE >= total;
}

// The list is one stop for the Tab key, and the arrows move within it.
function markCurrent(index) {
  const list = byId("list");
  const current = list.children[index];
  for (const entry of list.children) {
    entry.ariaCurrent = entry === current ? "true" : null;
    entry.tabIndex = entry === (current ?? list.firstChild) ? 0 : -1;
  }
  if (!current) return;
  const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(current.offsetTop, Math.max(list.scrollTop, lowest));
}

function drawCase(each) {
  drawn.selected = each;
  if (!each) {
    byId("detail").replaceChildren(el("p.quiet", view.case ? `This report has no case named ${view.case}.` : "No trace matches these filters."));
    return;
  }
  const sides = each.rows.map((row, run) => {
    const title = comparing && el("h3", run ? "Candidate " : "Baseline ", row && rowBadge(row));
    return el("div.side", title, traceView(row, (step, text) => stepLink(each, run, step, text)));
  });
  const why = ["worsened", "unproven"].includes(each.status) && el("p.fault", each.why);
  const back = button("link.back", focusList, "Back to the list");
  byId("detail").replaceChildren(el("div", back, el("h2", each.label, " ", caseBadge(each)), why, el("div.beside", sides)));
  scrollToMarks(byId("detail"));
}

function stepLink(each, run, step, text) {
  const target = { case: each.key, run: run ? String(run) : "", step: String(step) };
  const link = el("a", text);
  link.href = addressOf({ ...view, ...target });
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(target);
  };
  return link;
}

function showDetail() {
  byId("detail").focus({ preventScroll: true });
  const { top } = byId("detail").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("detail").scrollIntoView();
}

function focusList() {
  (byId("list").querySelector('[tabindex="0"]') ?? byId("q")).focus();
}

function filter(filters) {
  go({ ...NO_FILTERS, ...filters, case: "", ...NO_STEP });
  focusList();
}

function turn(pages) {
  const first = drawn.matching[(drawn.page + pages) * PAGE];
  if (first) openCase(first);
}

function moveInList(event) {
  const from = drawn.page * PAGE + [...byId("list").children].indexOf(event.target);
  const to = { ArrowDown: from + 1, ArrowUp: from - 1, Home: 0, End: drawn.matching.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  if (drawn.matching[to]) openCase(drawn.matching[to], { replace: true });
  focusList();
}

function shortcuts(event) {
  if (event.key === "Escape" && byId("detail").contains(event.target)) focusList();
  if (event.key === "/" && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("q").focus();
  }
}

function addOptions(id, any, counts) {
  const names = Object.keys(counts).filter((name) => counts[name]);
  byId(id).append(new Option(any, ""), ...names.map((name) => new Option(word(name), name)));
  byId(id).hidden = !names.length;
}

addOptions("status", "Any outcome", head.counts);
addOptions("calls", "Any calls", callCounts());
byId("rule").append(new Option("Any rule", ""), ...head.rules.map(({ rule_id }) => new Option(rule_id, rule_id)));
byId("filters").oninput = ({ target }) => go({ [target.id]: target.value, case: "", ...NO_STEP }, { replace: true });
byId("q").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  focusList();
};
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("skip").onclick = focusList;
byId("list").onkeydown = moveInList;
addEventListener("keydown", shortcuts);
addEventListener("hashchange", () => {
  view = readAddress();
  draw();
});
showOverview(filter, cases.length);
draw();
if (view.case && !view.step) showDetail();
