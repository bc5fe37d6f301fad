"use strict";

function sortBy(heading) {
  const table = heading.closest("table");
  const words = heading.cellIndex < Number(table.className.match(/words(\d)/)[1]);
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const number = (row) => parseFloat(text(row).replace(/^= |,/g, ""));
  const missing = (row) => (words ? text(row) === "" : Number.isNaN(number(row)));
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : words;
  const compare = (a, b) => (words ? text(a).localeCompare(text(b), "en", { numeric: true }) : number(a) - number(b) || text(a).localeCompare(text(b)));
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => missing(a) - missing(b) || (ascending ? 1 : -1) * compare(a, b));
  table.tBodies[0].append(...rows);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function makeSortable(heading) {
  heading.tabIndex = 0;
  heading.addEventListener("click", (event) => event.target === heading && sortBy(heading));
  heading.addEventListener("keydown", (event) => event.target === heading && event.key === "Enter" && sortBy(heading));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Each tile is a title, a value and any number of remarks. */
function showTiles(form, tiles) {
  const tile = ([title, value, ...remarks]) =>
    element("div", element("span", title), element("b", value), ...remarks.map((remark) => element("small", remark)));
  form.querySelector(".tiles").replaceChildren(...tiles.map(tile));
}

/** The select keeps its choice if that is still among the names. */
function offer(select, names) {
  const chosen = select.value;
  select.replaceChildren(...[...new Set(names)].map((name) => new Option(name, name, false, name === chosen)));
}

function compare(form, { models, measures, scores, differences }) {
  const { first, second } = form.elements;
  offer(first, models);
  offer(second, models);
  second.selectedIndex = 1;
  form.oninput = () => {
    const pair = [first.selectedIndex, second.selectedIndex];
    const tile = ([difference, verdict], at) => [
      `${measures[at]}: ${verdict}`,
      difference,
      ...pair.map((row) => `${models[row]}: ${scores[row][at]}`),
    ];
    showTiles(form, differences[pair[0]][pair[1]].map(tile));
  };
  form.oninput();
}

const fixed = (value, digits) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", signDisplay: "negative" });
const percent = (part, whole) => `${fixed((100 * part) / whole, 0)}%`;

function alertTiles({ cases, others }, [threshold, right, wrong]) {
  const [examples, alerts] = [cases + others, right + wrong];
  const netBenefit = (hits, misses) => fixed((hits - (misses * threshold) / (1 - threshold)) / examples, 3);
  return [
    ["Alerts", fixed(alerts, 0), `${fixed((100 * alerts) / examples, 1)} for 100 examples`],
    ["Right", fixed(right, 0), `${percent(right, alerts)} of the alerts`],
    ["Missed", fixed(cases - right, 0), `${percent(cases - right, cases)} of the cases`],
    ["Needed to evaluate", right ? fixed(alerts / right, 1) : "undefined", "alerts for each right one"],
    ["Net benefit", netBenefit(right, wrong), `${netBenefit(cases, others)} for alerting on everyone`],
  ];
}

function slider(form, sweeps) {
  const { model, label, stop, risk } = form.elements;
  let sweep;
  offer(label, sweeps.map((each) => each.label));
  form.oninput = () => {
    const ofLabel = sweeps.filter((each) => each.label === label.value);
    offer(model, ofLabel.map((each) => each.model));
    const chosen = ofLabel.find((each) => each.model === model.value);
    if (chosen !== sweep) {
      const same = sweep ? chosen.stops.findIndex(([at]) => at === sweep.stops[stop.value][0]) : -1;
      sweep = chosen;
      stop.max = sweep.stops.length - 1;
      stop.value = same < 0 ? sweep.start : same;
    }
    risk.value = stop.ariaValueText = `${Number((100 * sweep.stops[stop.value][0]).toPrecision(6))}%`;
    showTiles(form, alertTiles(sweep, sweep.stops[stop.value]));
  };
  form.oninput();
}

/** A board's figures and tools are set up when it is first shown. */
async function openBoard() {
  const board = document.querySelector(":target")?.closest("[data-packed]");
  if (!board) return;
  const bytes = Uint8Array.from(atob(board.dataset.packed), (character) => character.charCodeAt(0));
  delete board.dataset.packed;
  const { figures, tools } = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  for (const image of board.querySelectorAll("img")) {
    image.src = "data:image/svg+xml," + encodeURIComponent(figures[image.dataset.figure]);
  }
  for (const form of board.querySelectorAll("form")) {
    ({ compare, slider })[form.dataset.tool](form, tools[form.dataset.tool]);
  }
}

document.querySelectorAll("th").forEach(makeSortable);
addEventListener("hashchange", openBoard);
addEventListener("load", openBoard);
