const duration = (seconds) => (seconds < 1 ? `${+(seconds * 1000).toPrecision(3)} ms` : `${+seconds.toFixed(2)} s`);
const findingsOf = (row) => unmet(row).flatMap((result) => (result.findings ?? []).map((each) => ({ ...each, result })));

// Spans count code points, and may overlap.
function marked(text, findings) {
  const characters = [...text];
  const spanned = findings.filter((each) => each.span);
  const cuts = [...new Set([0, characters.length, ...spanned.flatMap((each) => each.span)])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = characters.slice(cuts[index], end).join("");
    const over = spanned.filter(({ span }) => span[0] < end && span[1] > cuts[index]);
    if (!over.length || !piece) return piece;
    const mark = el(over.some((each) => each.result.severity === "error") ? "mark" : "mark.warning", piece);
    mark.title = over.map((each) => `${each.result.rule_id}: ${each.message}`).join("\n");
    return mark;
  });
}

// A grounding finding quotes the nearest fact of the source.
function withNearest(source, findings) {
  const found = findings.flatMap(({ message, result }) => {
    const nearest = /nearest there is "(.+)"\.$/.exec(message)?.[1];
    const at = nearest ? source.indexOf(nearest) : -1;
    const start = [...source.slice(0, Math.max(at, 0))].length;
    const soft = { ...result, severity: "warning" };
    return at < 0 ? [] : [{ message, result: soft, span: [start, start + [...nearest].length] }];
  });
  return marked(source, found);
}

const block = (title, content) => el("div", el("h4", title), el("pre", content));

function findingList(row) {
  const items = findingsOf(row).map(({ result, message, hint, where, path, opinion }) => {
    const status = result.status === "fail" && result.severity === "warning" ? "warning" : result.status;
    const place = [where, path, opinion && "a model's opinion"].filter(Boolean).join(", ");
    const quiet = (text) => text && el("span.quiet", ` ${text}`);
    return el("li", badge(status), " ", el("code", result.rule_id), " ", message, quiet(place && `(${place})`), quiet(hint));
  });
  const having = (status) => {
    const ids = row.results.filter((each) => each.status === status).map((each) => each.rule_id);
    return ids.length > 0 && el("div.quiet", `${status === "pass" ? "Passed" : "Skipped"}: ${ids.join(", ")}`);
  };
  return [el("ul.findings", items), having("pass"), having("skip")];
}

// Steps in tree order, each with the guide lines that join it to its parent. A step in a circle of parents is a root.
function tree(steps) {
  const children = steps.map(() => []);
  steps.forEach((step, index) => children[step.parent]?.push(index));
  const placed = new Map();
  const roots = steps.flatMap((step, index) => (children[step.parent] ? [] : [index]));
  for (const root of [...roots, ...steps.keys()]) {
    for (const stack = [[root, [root === roots.at(-1) ? "last" : "branch"]]]; stack.length; ) {
      const [index, guides] = stack.pop();
      if (placed.has(index)) continue;
      placed.set(index, guides);
      const above = guides.map((guide) => ({ branch: "through", last: "blank" })[guide] ?? guide).slice(-11);
      [...children[index]].reverse().forEach((child, at) => stack.push([child, [...above, at ? "branch" : "last"]]));
    }
  }
  return [...placed];
}

function timing(step, whole) {
  const track = el("span.track");
  if (step.start != null) {
    const span = track.appendChild(el(`span.${step.kind}`));
    span.style.left = `${Math.min((100 * step.start) / whole, 99)}%`;
    span.style.width = `${(100 * (step.seconds ?? 0)) / whole}%`;
  }
  return [track, el("span.time", step.seconds != null && duration(step.seconds))];
}

function graph(steps, findings) {
  const whole = steps.reduce((end, step) => Math.max(end, (step.start ?? 0) + (step.seconds ?? 0)), 0);
  const nodes = tree(steps).map(([index, guides]) => {
    const step = steps[index];
    const own = findings.filter((each) => each.where === `step ${index}`);
    const gist = (step.error ?? step.text ?? step.arguments ?? "").slice(0, 200);
    const label = el("span.label", el("b", `${index} ${step.name ?? step.kind}`), el("span.quiet", ` ${gist}`));
    const line = [guides.map((guide) => el(`i.${guide}`)), el(`i.node.${step.kind}`), label];
    const node = el(own.length || step.error ? "details.faulty" : "details", el("summary", line, whole > 0 && timing(step, whole)));
    node.addEventListener("toggle", () => node.append(stepBody(step, own)), { once: true });
    return node;
  });
  const took = whole ? duration(whole) : "no timings in this log";
  return [el("h4", `Trace: ${number(steps.length)} ${steps.length === 1 ? "step" : "steps"}, ${took}`), el("div.graph", nodes)];
}

function stepBody(step, findings) {
  const fields = { Text: step.text && marked(step.text, findings), Arguments: step.arguments, Result: step.result, Error: step.error };
  const about = [step.kind, step.tokens && `${number(step.tokens)} tokens`].filter(Boolean).join(", ");
  const blocks = Object.entries(fields).map(([title, content]) => content && block(title, content));
  return el("div.step", el("div.quiet", about), findings.map((each) => el("div.fault", each.message)), blocks);
}

function traceView(row) {
  if (!row) return [el("p.quiet", "This run does not have the case.")];
  const place = el("div.quiet", row.where);
  if (row.error) return [place, el("p.fault", row.error)];
  const { input, output, source, steps = [] } = row.trace ?? {};
  const findings = findingsOf(row);
  const results = steps.filter((step) => step.result && step.kind === "tool").map((step) => `${step.name}: ${step.result}`);
  const grounds = [source, ...results].filter(Boolean).join("\n\n");
  const reply = output ? marked(output, findings.filter((each) => !each.where)) : el("span.quiet", "(none)");
  const beside = grounds && block(source ? "Source" : "Source: tool results", withNearest(grounds, findings));
  const texts = [input && block("Input", input), el("div.beside", block("Reply", reply), beside)];
  return [place, texts, el("h4", "Findings"), findingList(row), steps.length > 0 && graph(steps, findings)];
}
