// Puts the chosen class's curves into the charts, and marks where the sliders stand.

function showCurves(section, model, name) {
  const { run } = model;
  const row = run.rows.indexOf(run.classes.indexOf(name));
  const curves = !name ? run.curves[0] : row < 0 ? {} : run.curves[row + 1];
  section.querySelector(".of-class").textContent = name ? ` of ${name}` : "";
  section.querySelector(".no-curves").hidden = Object.keys(curves).length > 0;
  for (const figure of section.querySelectorAll(".chart")) {
    const chart = curves[figure.dataset.chart];
    const each = (selector, draw) => figure.querySelectorAll(selector).forEach(draw);
    figure.hidden = !chart;
    if (!chart) continue;
    const [mark, words] =
      figure.dataset.chart === "sweep"
        ? [`M${1000 * run.taus[model.tau]} 0V1000`, `slider, at ${run.measure} ${model.tauText}`]
        : [chart.marks[model.score] ?? "", `slider, at score ${run.scores[model.score].text}`];
    const marks = [[words, mark], chart.best];
    each(".tick", (tick, place) => (tick.textContent = chart.ticks[place]));
    each(".plot :is(.line, .mark)", (path, place) => path.setAttribute("d", [...chart.lines, ...marks][place][1]));
    each(".legend li", (item, place) => {
      const [legend, path] = [...chart.lines, ...marks][place];
      item.lastChild.textContent = legend;
      item.hidden = place >= chart.lines.length && !path;
    });
  }
}
