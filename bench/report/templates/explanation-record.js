// Draws one patient. The data's shapes are those of bench/report/explanation.py. Users' text enters only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const page = JSON.parse(byId("contents").textContent);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value !== false) node.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const percent = (risk) => (risk == null ? "none" : risk < 0.0005 ? "<0.1%" : `${(100 * risk).toFixed(1)}%`);
const signed = (weight) => (weight < 0 ? "−" : "+") + Math.abs(weight).toFixed(Math.abs(weight) < 0.1 ? 3 : 2);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const worded = ([text, context]) => (context ? `${text} (${context})` : text);
const direction = (weight) => (weight < 0 ? "down" : "up");
const largest = (weights) => weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 1e-9);
const typical = (cluster, most) => (page.clusters[cluster] ?? []).slice(0, most).map(worded).join(", ");

function bar(weight, most) {
  const width = (50 * Math.abs(weight)) / most;
  return svg(
    "svg",
    { class: "bar", viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": true },
    svg("rect", { class: direction(weight), x: weight < 0 ? 50 - width : 50, width, y: 1, height: 8 }),
    svg("path", { d: "M50 0V10" }),
  );
}

// Coordinates are percentages, so that the text keeps its size at any width.
function chart(times, { risks, peak_at: peak }) {
  const top = [0.02, 0.1, 0.2, 0.5, 1].find((scale) => risks[peak] <= scale);
  const last = risks.length - 1;
  const x = (at) => `${12 + (86 * at) / last}%`;
  const y = (risk) => `${84 - (76 * risk) / top}%`;
  const known = risks.map((risk, at) => at).filter((at) => risks[at] != null);
  const point = (at) =>
    svg(
      "circle",
      { cx: x(at), cy: y(risks[at]), r: at === peak || at === last ? 5 : last > 60 ? 1 : 3, class: at === peak && "peak" },
      svg("title", {}, `${times[at]} ${percent(risks[at])}`),
    );
  return svg(
    "svg",
    { class: "chart", role: "img", "aria-label": "The risk at each prediction" },
    [0, top / 2, top].map((risk) => [
      svg("line", { class: "grid", x1: "11%", x2: "100%", y1: y(risk), y2: y(risk) }),
      svg("text", { x: "10%", y: y(risk), dy: 4, "text-anchor": "end" }, `${Math.round(100 * risk)}%`),
    ]),
    known
      .filter((at) => risks[at + 1] != null)
      .map((at) => svg("line", { x1: x(at), y1: y(risks[at]), x2: x(at + 1), y2: y(risks[at + 1]) })),
    known.map(point),
    svg("text", { x: "11%", y: "98%" }, times[0]),
    svg("text", { x: "100%", y: "98%", "text-anchor": "end" }, times[last]),
  );
}

function clusterPath({ clusters, times }) {
  const moves = clusters.map((cluster, at) => at).filter((at) => clusters[at] !== clusters[at - 1]);
  const stay = (at) => [
    html("b", {}, `Cluster ${clusters[at]}`),
    times[at] && ` from ${times[at]}`,
    html("div", {}, typical(clusters[at], 3)),
  ];
  return html("ol", { class: "path" }, moves.map((at) => html("li", {}, stay(at))));
}

function weightTable(kind, heading, rows, most) {
  const row = ([name, weight]) =>
    html("tr", {}, html("td", {}, name), html("td", {}, bar(weight, most)), html("td", {}, signed(weight)));
  const head = html("tr", {}, html("th", { colspan: 2 }, heading), html("th", {}, "Weight"));
  return rows.length && html("table", { class: `weights ${kind}` }, html("thead", {}, head), html("tbody", {}, rows.map(row)));
}

// A mark counts code points, as Python does.
function markedText(text, marks, words, most) {
  const characters = Array.from(text);
  const pieces = [];
  let done = 0;
  for (const [start, end, weight, word] of marks) {
    const shade = direction(weight) + Math.ceil(3 * (Math.abs(weight) / most));
    const look = { class: words[word][1] ? `${shade} qualified` : shade, title: `${worded(words[word])} ${signed(weight)}` };
    pieces.push(characters.slice(done, start).join(""), html("mark", look, characters.slice(start, end).join("")));
    done = end;
  }
  return html("div", { class: "note" }, pieces, characters.slice(done).join(""));
}

function notesOf({ steps, words, other_steps: others, other_weight: otherWeight }, notes, titleOf) {
  const most = largest(steps.map(([, weight]) => weight));
  const strongestMark = largest(steps.flatMap(([, , marks]) => marks.map(([, , weight]) => weight)));
  const written = steps.filter(([step]) => notes[step][1]);
  const opened = words[0]?.[3] ?? (written.find(([, weight]) => Math.abs(weight) === most) ?? written.at(-1))?.[0];
  const note = ([step, weight, marks]) =>
    html(
      "details",
      { open: step === opened && "" },
      html("summary", {}, html("span", {}, titleOf(step)), weight && [bar(weight, most), html("span", {}, signed(weight))]),
      markedText(notes[step][1], marks, words, strongestMark),
    );
  const rest = `Not shown: notes from ${counted(others, "other time")}`;
  return [
    written.length && html("h4", {}, "Notes"),
    written.map(note),
    others && html("p", { class: "faint" }, otherWeight ? `${rest}, which weigh ${signed(otherWeight)} in all.` : `${rest}.`),
  ];
}

function prediction(kind, title, record, risks, at, drivers) {
  const order = Object.keys(record.notes);
  const titleOf = (step) => record.notes[step][0] || `Note ${order.indexOf(String(step)) + 1}`;
  const word = ([text, context, weight, step]) => [
    [html("b", {}, text), context && [" ", html("em", {}, `(${context})`)], " ", html("small", {}, titleOf(step))],
    weight,
  ];
  const words = drivers.words.map(word);
  const most = largest([...words, ...drivers.inputs].map(([, weight]) => weight));
  return html(
    "section",
    { class: kind },
    html("h3", {}, `${title}: ${percent(risks[at])}`, record.times[at] && ` at ${record.times[at]}`),
    weightTable("words", "Word, and where it weighs most", words, most),
    weightTable("inputs", "Structured data", drivers.inputs, most),
    !words.length && !drivers.inputs.length && html("p", { class: "faint" }, "No word has a weight worth showing."),
    notesOf(drivers, record.notes, titleOf),
  );
}

function explained(number, label, reason) {
  const record = JSON.parse(byId(`record-${number}`).textContent);
  const { risks, peak_at: peakAt, peak, latest } = record.labels[label];
  const last = risks.length - 1;
  const latestTitle = !last ? "Risk" : peakAt === last ? "Latest and peak risk" : "Latest risk";
  return [
    last && chart(record.times, record.labels[label]),
    record.clusters && clusterPath(record),
    peakAt !== last && prediction("peak", "Peak risk", record, risks, peakAt, peak),
    latest ? prediction("latest", latestTitle, record, risks, last, latest) : html("h3", {}, `No latest risk: ${reason}.`),
  ];
}
