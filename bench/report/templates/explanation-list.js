// The list of patients. The address holds a row's number and never an id, so that none enters the browser's history.
"use strict";

const ROWS_AT_ONCE = 50;
const patients = page.patients.map(([id, time, latest, peak, reason, record], row) => ({
  id, time, latest, peak, reason, record, row, sought: id.toLowerCase(),
}));
const label = () => byId("label").selectedIndex;
let rowsShown = ROWS_AT_ONCE;

function leftOut() {
  const reasons = new Map();
  for (const { reason } of patients) if (reason) reasons.set(reason, (reasons.get(reason) ?? 0) + 1);
  const unexplained = patients.filter(({ record, peak }) => record == null && peak[0] != null).length;
  const sentences = [...reasons].map(([reason, count]) => `No latest risk for ${counted(count, "patient")}: ${reason}.`);
  if (unexplained) {
    sentences.unshift(`Only those at most risk are explained, which leaves out ${counted(unexplained, "patient")}, in grey.`);
  }
  return sentences.join(" ");
}

function matches() {
  const sought = byId("search").value.trim().toLowerCase();
  const order = byId("order").value;
  const risk = (patient) => (patient.sought === sought ? 2 : (patient[order]?.[label()] ?? -1));
  return patients
    .filter((patient) => patient.sought.includes(sought) && (order !== "none" || patient.reason))
    .sort((one, other) => risk(other) - risk(one));
}

const chosen = () => patients[location.hash.slice(1)];

function drawList() {
  const found = matches();
  const row = ({ id, row, latest, peak, reason, record }) =>
    html(
      "tr",
      { class: record == null && "unexplained", "aria-current": row === (chosen() ?? found[0]).row },
      html("td", {}, html("a", { href: `#${row}` }, id), reason && html("small", {}, reason)),
      html("td", {}, percent(latest[label()])),
      html("td", {}, percent(peak[label()])),
    );
  byId("patients").replaceChildren(...found.slice(0, rowsShown).map(row));
  const shown = Math.min(rowsShown, found.length).toLocaleString("en");
  byId("count").textContent = `${page.labels[label()]}: ${shown} of ${counted(found.length, "patient")}`;
  byId("more").hidden = rowsShown >= found.length;
  return found[0];
}

function unexplained({ id, time, latest, peak, reason }) {
  const now = reason ? `No latest risk: ${reason}.` : `The latest risk is ${percent(latest[label()])}${time && ` at ${time}`}.`;
  if (peak[0] == null) return html("p", {}, now);
  return [
    html("p", {}, `${now} The peak risk is ${percent(peak[label()])}.`),
    html("p", {}, "This patient is not explained here. To explain them, give ", html("code", {}, "predict --patient"), " their id."),
  ];
}

function draw() {
  const first = drawList();
  const patient = chosen() ?? first;
  document.body.classList.toggle("chosen", Boolean(chosen()) || patients.length === 1);
  byId("patient").replaceChildren();
  if (!patient) return;
  filled(byId("patient"), {}, [
    patients.length > 1 && html("a", { class: "back", href: "#" }, "← All patients"),
    html("h2", {}, `Patient ${patient.id}: ${page.labels[label()]}`),
    patient.record == null ? unexplained(patient) : explained(patient.record, label(), patient.reason),
  ]);
}

byId("left-out").textContent = leftOut();
for (const cluster in page.clusters) {
  byId("clusters").append(html("dt", {}, `Cluster ${cluster}`), html("dd", {}, typical(cluster) || "no word stands out"));
}
byId("label").onchange = draw;
byId("search").oninput = byId("order").onchange = () => {
  rowsShown = ROWS_AT_ONCE;
  draw();
};
byId("more").onclick = () => {
  rowsShown *= 4;
  drawList();
};
onhashchange = () => {
  draw();
  byId("patient").focus({ preventScroll: true });
  scrollTo(0, 0);
};
onbeforeprint = () => document.querySelectorAll("details").forEach((note) => (note.open = true));
draw();
