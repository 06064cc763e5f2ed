// Where each finding of a row points: the text that broke the rule, and the evidence that bears on it.
const PLACE = /^(the result of )?step (\d+)$/;
const QUOTED = /"([^"]{2,})"/g;
const FIGURE = /[\p{L}\p{N}_-]*\p{N}(?:[\p{L}\p{N}_-]|[.,]\p{N})*/gu;
const STEP_NUMBER = /\bstep (\d+)/g;
const MOST_VALUES = 40;

function findingsOf(row) {
  const steps = stepsOf(row);
  const open = unmet(row).flatMap((result) =>
    (result.findings ?? []).map((each, index) => ({ ...each, result, id: row.finding_ids?.[result.rule_id]?.[index] })));
  return open.map((finding) => {
    const at = placeOf(finding, steps);
    return { ...finding, at, basis: basisOf(finding, at, row.trace) };
  });
}

// A place is a field of a step, or of the trace if there is no step.
function placeOf(finding, steps) {
  const [, isResult, named] = PLACE.exec(finding.where ?? "") ?? [];
  const step = finding.step ?? (named && Number(named));
  if (!steps[step]) return finding.where ? null : { field: "output" };
  if (isResult) return { step, field: steps[step].result ? "result" : "error" };
  return { step, field: steps[step].kind === "tool" ? "arguments" : "text" };
}

// The span of a value that stands on its own, in code points: "50" is not found in "150".
function spanOf(value, text) {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const around = text.slice(Math.max(at - 1, 0), at) + text.slice(at + value.length, at + value.length + 1);
    if (/[\p{L}\p{N}]/u.test(around)) continue;
    const start = [...text.slice(0, at)].length;
    return [start, start + [...value].length];
  }
  return null;
}

const quotedIn = (text) => [...text.matchAll(QUOTED)].map((match) => match[1].replace(/…$/, "")).filter(Boolean);

function valuesIn(json) {
  const leaves = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(leaves) : [String(value)]);
  try {
    return leaves(JSON.parse(json)).filter((value) => /\d/.test(value) && value.length > 2);
  } catch {
    return [];
  }
}

// The earlier calls that the rule read. In each, the values that the finding quotes or its call names are marked.
function callsRead({ message, rests_on }, at, steps) {
  const figures = message.replace(STEP_NUMBER, "").match(FIGURE) ?? [];
  const own = at?.field === "arguments" ? valuesIn(steps[at.step].arguments) : [];
  const values = [...new Set([...figures, ...own])].slice(0, MOST_VALUES);
  const read = rests_on.filter((step) => steps[step]).map((step) => {
    const found = ["result", "arguments"].flatMap((field) => placesOf(values, { step, field }, steps[step][field]));
    return found.length ? found : [{ step, field: "result", span: [0, Infinity] }];
  });
  return read.reverse().sort((a, b) => b.length - a.length).flat();
}

// A finding about grounding quotes its source. This finds the text that holds most of what it quotes.
function passageQuoted({ message }, at, { source, steps = [] }) {
  const nearest = /nearest there is "(.+)"\./.exec(message)?.[1];
  const values = nearest ? [nearest] : quotedIn(message).slice(1, MOST_VALUES);
  const found = steps.slice(0, at?.step).map((each, step) => placesOf(values, { step, field: "result" }, each.result));
  found.push(placesOf(values, { field: "source" }, source));
  return found.reduce((best, each) => (each.length >= best.length ? each : best));
}

function placesOf(values, place, text) {
  return values.map((value) => spanOf(value, text ?? "")).filter(Boolean).map((span) => ({ ...place, span }));
}

function basisOf(finding, at, trace) {
  if (finding.result.status !== "fail") return [];
  if (finding.rests_on) return callsRead(finding, at, trace.steps ?? []);
  return /^(grounding|coherence|unknown)/.test(finding.result.check) ? passageQuoted(finding, at, trace) : [];
}

// The marks that the findings leave on one field. A finding about a call that gives no span marks all of it.
function marksOn(findings, step, field) {
  const isHere = (place) => place && place.step === step && place.field === field;
  return findings.flatMap((finding) => {
    const title = `${finding.result.rule_id}: ${finding.message}`;
    const marks = finding.basis.filter(isHere).map(({ span }) => ({ span, title, tone: "basis" }));
    const span = finding.span ?? (step !== undefined && finding.result.status === "fail" && field !== "text" && [0, Infinity]);
    if (span && isHere(finding.at)) marks.push({ span, title, tone: finding.result.severity === "error" ? "fail" : "warning" });
    return marks;
  });
}

// Spans count code points, and may overlap.
function marked(text, marks) {
  const characters = [...text];
  const ends = marks.flatMap((each) => each.span).filter((at) => at < characters.length);
  const cuts = [...new Set([0, characters.length, ...ends])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = characters.slice(cuts[index], end).join("");
    const over = marks.filter(({ span }) => span[0] < end && span[1] > cuts[index]);
    if (!over.length) return piece;
    const tone = ["fail", "warning", "basis"].find((each) => over.some((mark) => mark.tone === each));
    const mark = el(`mark.${tone}`, piece);
    mark.title = [...new Set(over.map((each) => each.title))].join("\n");
    return mark;
  });
}

function scrollToMarks(within) {
  for (const text of within.querySelectorAll("pre:has(mark)")) {
    text.scrollTop = text.querySelector("mark").offsetTop - text.clientHeight / 2;
  }
}
