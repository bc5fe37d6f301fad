"use strict";

function sortBy(heading) {
  const table = heading.closest("table");
  const words = heading.cellIndex < Number(table.className.slice(-1));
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

for (const heading of document.querySelectorAll("th")) {
  heading.tabIndex = 0;
  heading.addEventListener("click", (event) => event.target === heading && sortBy(heading));
  heading.addEventListener("keydown", (event) => event.target === heading && event.key === "Enter" && sortBy(heading));
}

async function showPictures() {
  const bytes = Uint8Array.from(atob(document.getElementById("pictures").textContent), (c) => c.charCodeAt(0));
  const pictures = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  for (const image of document.querySelectorAll("img[data-picture]")) {
    image.src = "data:image/svg+xml," + encodeURIComponent(pictures[image.dataset.picture]);
  }
}

showPictures();
