// A table that sorts by a column. The state names the column, after a minus if it falls.

class SortedTable {
  constructor(table) {
    Object.assign(this, { table, key: `sort ${table.dataset.sorted}`, rows: [...table.tBodies[0].rows] });
    this.headers = [...table.tHead.rows[0].cells];
    for (const header of this.headers) {
      const { column } = header.dataset;
      header.addEventListener("click", () => adjust({ [this.key]: address.state[this.key] === column ? `-${column}` : column }));
    }
  }

  show(state, model) {
    if (!differs(this, state[this.key], model)) return;
    const sign = state[this.key]?.startsWith("-") ? -1 : 1;
    const column = this.headers.findIndex(({ dataset }) => dataset.column === state[this.key]?.replace(/^-/, ""));
    this.headers.forEach((header, place) => {
      if (place === column) header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      else header.removeAttribute("aria-sort");
    });
    const text = (row) => row.cells[column].textContent;
    const number = (row) => Number(text(row).replaceAll(",", ""));
    const byName = (one, other) => sign * text(one).localeCompare(text(other), "en", { numeric: true });
    // A dash comes last either way.
    const byNumber = (one, other) => isNaN(number(one)) - isNaN(number(other)) || sign * (number(one) - number(other)) || 0;
    fill(this.table.tBodies[0], column < 0 ? this.rows : this.rows.toSorted(column ? byNumber : byName));
  }
}
