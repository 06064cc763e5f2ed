const MOST_LINKS = 5;

// `link(step, text)` makes a link to a step of this row.
function findingItem(finding, row, link) {
  const { result, message, hint, where, path, opinion, at, basis, id } = finding;
  const status = result.status === "fail" && result.severity === "warning" ? "warning" : result.status;
  const named = (step) => `step ${step}, ${stepsOf(row)[step].name ?? stepsOf(row)[step].kind}`;
  const hasStep = at?.step !== undefined;
  const place = [!hasStep && where, path, opinion && "a model's opinion"].filter(Boolean).join(", ");
  const quiet = (text) => text && el("span.quiet", ` ${text}`);
  const mentioned = [...message.matchAll(STEP_NUMBER)].map((match) => Number(match[1]));
  const bases = [...new Set([...basis.map((each) => each.step), ...mentioned])].filter((step) => step !== at?.step && stepsOf(row)[step]);
  const links = [
    hasStep && link(at.step, `At ${named(at.step)}`),
    ...bases.slice(0, MOST_LINKS).map((step) => link(step, `Rests on ${named(step)}`)),
    id && waiverEntry(id, result, row),
  ];
  const said = [badge(status), " ", el("code", result.rule_id), " ", message, quiet(place && `(${place})`), quiet(hint)];
  return el("li", said, links.some(Boolean) && el("div.links", links));
}

function waiverEntry(id, result, row) {
  const named = row.id === null ? [] : [`  case: ${JSON.stringify(row.id)}`];
  const lines = [`- finding: ${id}`, ...named, `  rule: ${JSON.stringify(result.rule_id)}`, "  reason:", "  expires: YYYY-MM-DD"];
  const help = el("div.quiet", "To accept this finding, fill this in and add it to your file of waivers.");
  return el("details.waive", el("summary", "Waive"), help, el("pre", lines.join("\n")));
}

function waivedItem({ rule_id, finding, reason, expires }, row, link) {
  const step = placeOf(finding, stepsOf(row))?.step;
  const why = el("div.quiet", `Waived until ${expires}: ${reason}`);
  return el("li", badge("waived"), " ", el("code", rule_id), " ", finding.message, why, step !== undefined && el("div.links", link(step, `At step ${step}`)));
}

function findingList(row, findings, link) {
  const waived = row.waived ?? [];
  const items = [findings.map((each) => findingItem(each, row, link)), waived.map((each) => waivedItem(each, row, link))];
  const line = (title, names) => names.length > 0 && el("div.quiet", `${title}: ${names.join(", ")}`);
  const passed = row.results.filter((each) => each.status === "pass" && !waived.some(({ rule_id }) => rule_id === each.rule_id));
  const skipped = row.results.filter((each) => each.status === "skip");
  const starved = skipped.filter((each) => ["no_evidence", "no_calls"].includes(each.reason));
  const ids = (results) => results.map((each) => each.rule_id);
  return [
    el("ul.findings", items),
    line("Passed", ids(passed.filter((each) => each.calls !== 0))),
    line("Saw no call", ids(passed.filter((each) => each.calls === 0))),
    line("Skipped for lack of evidence", ids(starved)),
    line("Skipped", ids(skipped.filter((each) => !starved.includes(each)))),
  ];
}

// Beside the reply: the source, and the tool results that findings about the reply rest on.
function grounds(row, findings) {
  const { source, steps = [] } = row.trace;
  const aboutReply = findings.filter((each) => each.at?.field === "output");
  const cited = new Set(aboutReply.flatMap((each) => each.basis).map((each) => each.step));
  const results = steps.flatMap((step, index) =>
    cited.has(index) && step.result ? [block(`Result of step ${index}, ${step.name}`, marked(step.result, marksOn(aboutReply, index, "result")))] : []);
  const blocks = [source && block("Source", marked(source, marksOn(findings, undefined, "source"))), ...results].filter(Boolean);
  return blocks.length > 0 && el("div", blocks);
}

function traceView(row, link) {
  if (!row) return [el("p.quiet", "This run does not have the case.")];
  const place = el("div.quiet", row.where);
  if (row.error) return [place, el("p.fault", row.error)];
  row.trace ??= {};
  const { input, output } = row.trace;
  const findings = findingsOf(row);
  const reply = output ? marked(output, marksOn(findings, undefined, "output")) : el("span.quiet", "(none)");
  const texts = [input && block("Input", input), el("div.beside", block("Reply", reply), grounds(row, findings))];
  return [place, texts, el("h4", "Findings"), findingList(row, findings, link), stepsOf(row).length > 0 && graph(row, findings)];
}
