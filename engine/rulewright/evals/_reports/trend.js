const MOST_TREND_RULES = 5;

function trendPanel() {
  const points = head.trend;
  const worst = (id) => Math.max(...points.map((point) => point.unmet[id] ?? 0));
  const ids = [...new Set(points.flatMap((point) => Object.keys(point.unmet)))].filter(worst);
  const shown = ids.sort((a, b) => worst(b) - worst(a)).slice(0, MOST_TREND_RULES);
  const rows = points.map((point, index) => {
    const total = Object.values(point.counts).reduce((sum, count) => sum + count);
    const changed = index > 0 && String(point.fingerprints) !== String(points[index - 1].fingerprints);
    const cautions = [changed && "other rules", !point.is_whole && "lines lost"].filter(Boolean);
    const name = el("span", point.name, cautions.map((text) => [" ", el("span.badge.warning", text)]));
    const counts = shown.map((id) => (Object.hasOwn(point.unmet, id) ? number(point.unmet[id]) : "–"));
    return [name, bar(Object.entries(point.counts), total), point.pass_rate, number(total), ...counts];
  });
  const help = shown.length > 0 && el("p.quiet", "Under a rule is the number of traces that did not meet it.");
  const grid = el("div.scrolls", table(["Run", "Outcomes", "Passed", "Traces", ...shown], rows));
  return el("section.panel", el("h2", `Trend over ${counted(points.length, "run")}`), grid, help);
}
