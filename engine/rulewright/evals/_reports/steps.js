const duration = (seconds) => (seconds < 1 ? `${+(seconds * 1000).toPrecision(3)} ms` : `${+seconds.toFixed(2)} s`);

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

const GATE_TEXTS = {
  denied: "A gate denied this call, and it did not run.",
  held: "A gate held this call for a person's approval, and it did not run.",
  approved: "A gate held this call, and a person let it run.",
  would_deny: "Nothing stopped this call. A gate with these rules would have denied it.",
  would_hold: "Nothing stopped this call. A gate with these rules would have held it for approval.",
  unguarded: "No blocking rule names this tool, so a gate with these rules would deny it.",
};

function graph(row, findings) {
  const steps = stepsOf(row);
  const unguarded = new Set(row.unguarded);
  const whole = steps.reduce((end, step) => Math.max(end, (step.start ?? 0) + (step.seconds ?? 0)), 0);
  const nodes = tree(steps).map(([index, guides]) => {
    const step = steps[index];
    const gate = step.gate ?? (unguarded.has(index) && "unguarded");
    const gist = (step.arguments ?? step.error ?? step.text ?? "").slice(0, 200);
    const label = el("span.label", el("b", `${index} ${step.name ?? step.kind}`), el("span.quiet", ` ${gist}`));
    const line = [guides.map((guide) => el(`i.${guide}`)), el(`i.node.${step.kind}`), label, gate && badge(gate)];
    const isFaulty = step.error || findings.some((each) => each.at?.step === index);
    const node = el(isFaulty ? "details.faulty" : "details", el("summary", line, whole > 0 && timing(step, whole)));
    node.dataset.step = index;
    // A long trace has many steps, and few are opened.
    node.fill = () => {
      if (node.children.length > 1) return;
      node.append(stepBody(step, index, gate, findings));
      scrollToMarks(node);
    };
    node.addEventListener("toggle", node.fill);
    return node;
  });
  const took = whole ? duration(whole) : "no timings in this log";
  return [el("h4", `Trace: ${counted(steps.length, "step")}, ${took}`), el("div.graph", nodes)];
}

function stepBody(step, index, gate, findings) {
  const titles = { text: "Text", arguments: "Arguments", result: "Result", error: "Error" };
  const about = [step.kind, step.tokens && counted(step.tokens, "token")].filter(Boolean).join(", ");
  const blocks = Object.entries(titles).map(([field, title]) =>
    step[field] && block(title, marked(step[field], marksOn(findings, index, field))));
  const own = findings.filter((each) => each.at?.step === index);
  const faults = own.map((each) => el("div.fault", el("code", each.result.rule_id), " ", each.message));
  return el("div.step", el("div.quiet", GATE_TEXTS[gate] ?? about), faults, blocks);
}

function revealStep(within, index) {
  const node = [...within.querySelectorAll("details[data-step]")].find((each) => each.dataset.step === index);
  if (!node) return;
  document.querySelector("details.chosen")?.classList.remove("chosen");
  node.classList.add("chosen");
  node.open = true;
  node.fill();
  node.firstChild.focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}
