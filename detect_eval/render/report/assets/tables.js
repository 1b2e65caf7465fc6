// Tables that sort by a column.

function sortTable(table) {
  const header = table.querySelector("th[aria-sort]");
  if (!header) return;
  const sign = header.getAttribute("aria-sort") === "ascending" ? 1 : -1;
  const text = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => Number(text(row).replaceAll(",", ""));
  const byName = (one, other) => sign * text(one).localeCompare(text(other), "en", { numeric: true });
  // A dash comes last either way.
  const byNumber = (one, other) => isNaN(number(one)) - isNaN(number(other)) || sign * (number(one) - number(other)) || 0;
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(header.cellIndex ? byNumber : byName));
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => {
    const order = header.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending";
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", order);
    sortTable(header.closest("table"));
  });
}
