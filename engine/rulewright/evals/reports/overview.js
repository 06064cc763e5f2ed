function outcomePanel(filter) {
  const parts = Object.entries(head.counts);
  const legend = parts.filter(([, count]) => count).map(([status, count]) =>
    button("legend", () => filter(status, ""), el(`i.node.${status}`), el("b", number(count)), ` ${word(status)}`));
  const health = head.health && el("span.quiet", ` Health: ${head.health}`);
  const figure = el("p", el("span.figure", head.figure), health);
  return el("section.panel", el("h2", "Success rate"), figure, bar(parts, head.total), el("p", legend), el("p.quiet", head.line));
}

function rulePanel(filter) {
  const weight = (rule) => (comparing ? rule.regressed + rule.fixed : rule.counts.fail + rule.counts.abstain + rule.counts.error);
  const most = Math.max(1, ...head.rules.map(weight));
  const rows = [...head.rules].sort((a, b) => weight(b) - weight(a)).map((rule) => {
    const name = button("link", () => filter("", rule.rule_id), rule.rule_id);
    if (comparing) {
      const chart = bar([["regressed", rule.regressed], ["fixed", rule.fixed]], most);
      const p = rule.p_value < 0.001 ? "<0.001" : rule.p_value.toFixed(3);
      return [name, chart, `${number(rule.baseline)} → ${number(rule.candidate)}`, number(rule.regressed), number(rule.fixed), p];
    }
    const { pass, fail, abstain, error, skip } = rule.counts;
    const parts = [[rule.severity === "warning" ? "warning" : "fail", fail], ["undecided", abstain + error], ["pass", pass]];
    return [name, bar(parts, head.total), number(fail), number(abstain + error), number(skip)];
  });
  const titles = comparing ? ["Rule", "", "Unmet", "Regressed", "Fixed", "p"] : ["Rule", "", "Failed", "Undecided", "Skipped"];
  const line = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell)));
  return el("section.panel.rules", el("table", line("th", titles), rows.map((cells) => line("td", cells))));
}

function suggestionPanel() {
  const items = head.suggestions.map(({ text, count, example }) =>
    el("li", text, el("div.quiet", `Failed ${number(count)} ${count === 1 ? "time" : "times"}, such as ${example}`)));
  return el("details.panel", el("summary", `Suggested for the system prompt (${items.length})`), el("ul", items));
}

function showOverview(filter, shown) {
  document.title = `${head.title} · Rulewright`;
  const outcome = el(`span.badge.${head.passed ? "pass" : "fail"}`, head.passed ? "passed" : "did not pass");
  byId("header").append(el("h1", "Rulewright ", el("span", head.title)), outcome);
  const leftOut = `To stay usable, this page lists the ${number(shown)} cases of ${number(head.total)} that matter most. The charts count all.`;
  byId("notes").append(...[...head.notes, ...(shown < head.total ? [leftOut] : [])].map((note) => el("p.note", note)));
  byId("overview").append(outcomePanel(filter), rulePanel(filter));
  if (head.suggestions?.length) byId("suggestions").append(suggestionPanel());
}
