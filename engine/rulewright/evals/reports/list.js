const PAGE = 50;
const ORDER = ["unchecked", "regressed", "fail", "undecided", "missing", "fixed", "still_failing", "new", "still_passing", "pass"];

// The paths of one run start alike, and the list has room only for their start.
const fileName = (row) => row.where?.split(/[\\/]/).at(-1);

const cases = comparing
  ? head.pairs.map(([label, status, before, after]) => ({ label, status, rows: [runs[0][before], runs[1][after]] }))
  : runs[0].map((row, index) => ({ label: row.id ?? row.where ?? `#${index + 1}`, short: row.id ?? fileName(row), status: row.status, rows: [row] }));
cases.sort((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));

let matching = cases;
let page = 0;

const strings = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(strings) : [value ?? ""]);
const unmetIds = (each) => [...new Set(each.rows.flatMap(unmet).map((result) => result.rule_id))];

function searchable(each) {
  const parts = each.rows.map((row) => row && [row.where, row.error, row.trace, unmet(row)]);
  return (each.text ??= strings([each.label, parts]).join("\n").toLowerCase());
}

function select(each, entry) {
  document.querySelector("#list [aria-current]")?.removeAttribute("aria-current");
  entry.setAttribute("aria-current", "true");
  const side = (row, at) => el("div.side", el("h3", at ? "Candidate " : "Baseline ", row && badge(row.status)), traceView(row));
  const body = comparing ? el("div.beside", each.rows.map(side)) : el("div", traceView(each.rows[0]));
  byId("detail").replaceChildren(el("h2", each.label, " ", badge(each.status)), body);
  for (const text of byId("detail").querySelectorAll("pre:has(mark)")) {
    text.scrollTop = text.querySelector("mark").offsetTop - text.offsetTop - text.clientHeight / 2;
  }
}

function showPage() {
  const from = page * PAGE;
  const entries = matching.slice(from, from + PAGE).map((each) => {
    const rules = el("span.quiet", unmetIds(each).join(", "));
    const entry = button("case", () => select(each, entry), el("b", each.short ?? each.label), badge(each.status), rules);
    return entry;
  });
  byId("list").replaceChildren(...entries);
  byId("list").scrollTop = 0;
  byId("count").textContent = entries.length ? `${number(from + 1)}–${number(from + entries.length)} of ${number(matching.length)}` : "0 of 0";
  byId("previous").disabled = page === 0;
  byId("next").disabled = from + PAGE >= matching.length;
  if (entries.length) entries[0].click();
  else byId("detail").replaceChildren(el("p.quiet", "No trace matches these filters."));
}

function applyFilters() {
  const [status, rule, query] = [byId("status").value, byId("rule").value, byId("search").value.trim().toLowerCase()];
  matching = cases.filter((each) =>
    (!status || each.status === status) && (!rule || unmetIds(each).includes(rule)) && (!query || searchable(each).includes(query)));
  page = 0;
  showPage();
}

function filter(status, rule) {
  [byId("status").value, byId("rule").value] = [status, rule];
  applyFilters();
}

function turn(pages) {
  page += pages;
  showPage();
}

function moveWithArrows(event) {
  const entry = event.target[{ ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key]];
  if (!entry) return;
  event.preventDefault();
  entry.focus();
  entry.click();
}

const statuses = Object.keys(head.counts).filter((status) => head.counts[status]);
byId("status").append(new Option("Any outcome", ""), ...statuses.map((status) => new Option(word(status), status)));
byId("rule").append(new Option("Any rule", ""), ...head.rules.map(({ rule_id }) => new Option(rule_id, rule_id)));
byId("filters").oninput = applyFilters;
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("list").onkeydown = moveWithArrows;
showOverview(filter, cases.length);
showPage();
