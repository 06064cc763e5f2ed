// `filter` shows the cases that match the filters it is given.
function legend(counts, key, filter) {
  const entries = Object.entries(counts).filter(([, count]) => count);
  return el("p", entries.map(([name, count]) =>
    button("legend", () => filter({ [key]: name }), el(`i.node.${name}`), el("b", number(count)), ` ${word(name)}`)));
}

function callCounts() {
  return { ...head.calls.gated, unguarded: Object.values(head.calls.unguarded).reduce((sum, count) => sum + count, 0) };
}

function outcomePanel(filter) {
  const health = head.health && el("span.quiet", ` Health: ${head.health}`);
  const figure = el("p", el("span.figure", head.figure), health);
  const chart = bar(Object.entries(head.counts), head.total);
  const outcomes = [figure, chart, legend(head.counts, "status", filter), el("p.quiet", head.line)];
  const title = `${counted(head.calls.total, "tool call")}${comparing ? " in the candidate" : ""}`;
  const calls = head.calls.total > 0 && el("div.calls", el("h2", title), legend(callCounts(), "calls", filter));
  return el("section.panel", el("h2", comparing ? "Outcome" : "Pass rate"), outcomes, calls);
}

const breakable = (id) => id.split(/(?<=[._])/).map((part) => [part, el("wbr")]);

function changeRow(rule, most) {
  const chart = bar([["regressed", rule.regressed], ["fixed", rule.fixed]], most);
  const p = rule.p_value < 0.001 ? "<0.001" : rule.p_value.toFixed(3);
  return [chart, `${number(rule.baseline)} → ${number(rule.candidate)}`, number(rule.regressed), number(rule.fixed), p];
}

function countRow(rule, withCalls) {
  const { pass, fail, abstain, error, skip } = rule.counts;
  const parts = [[rule.severity === "warning" ? "warning" : "fail", fail], ["undecided", abstain + error], ["pass", pass]];
  const chart = rule.calls === 0 && !fail && !abstain && !error ? el("span.quiet", "saw no call") : bar(parts, head.total);
  const calls = withCalls ? [rule.calls === null ? "" : number(rule.calls)] : [];
  return [chart, number(fail), number(abstain + error), number(skip), ...calls];
}

function rulePanel(filter) {
  const weight = (rule) => (comparing ? rule.regressed + rule.fixed : rule.counts.fail + rule.counts.abstain + rule.counts.error);
  const most = Math.max(1, ...head.rules.map(weight));
  const withCalls = !comparing && head.rules.some((rule) => rule.calls !== null);
  const rows = [...head.rules].sort((a, b) => weight(b) - weight(a)).map((rule) => [
    button("link", () => filter({ rule: rule.rule_id }), breakable(rule.rule_id)),
    ...(comparing ? changeRow(rule, most) : countRow(rule, withCalls)),
  ]);
  const titles = comparing ? ["Unmet", "Regressed", "Fixed", "p"] : ["Failed", "Undecided", "Skipped", ...(withCalls ? ["Calls"] : [])];
  return el("section.panel.rules", table(["Rule", "", ...titles], rows));
}

function suggestionPanel() {
  const items = head.suggestions.map(({ text, count, example }) =>
    el("li", text, el("div.quiet", `Failed ${counted(count, "time")}, such as ${example}`)));
  return el("details.panel", el("summary", `Suggested for the system prompt (${items.length})`), el("ul", items));
}

function showOverview(filter, shown) {
  document.title = `${head.title} · Rulewright`;
  const outcome = el(`span.badge.${head.passed ? "pass" : "fail"}`, head.passed ? "passed" : "did not pass");
  byId("header").append(el("h1", "Rulewright ", el("span", head.title)), outcome);
  const leftOut = `To stay usable, this page lists the ${number(shown)} cases of ${number(head.total)} that matter most. The charts count all.`;
  const notes = [...head.notes, ...(shown < head.total ? [leftOut] : [])];
  byId("notes").append(...notes.map((note) => el(head.doubts?.includes(note) ? "p.note.fail" : "p.note.warning", note)));
  byId("overview").append(outcomePanel(filter), rulePanel(filter));
  if (head.trend.length) byId("trend").append(trendPanel());
  if (head.suggestions?.length) byId("suggestions").append(suggestionPanel());
}
