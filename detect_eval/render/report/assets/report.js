// Ties a run's sliders, tables and gallery together, and switches between runs.

const EXAMPLES_OF_A_FINDING = 3;

class Explorer {
  constructor(run, data) {
    this.run = run;
    this.model = new Model(data);
    this.gallery = new Gallery(run, this.model);
    this.rows = [run.querySelector(".counts"), ...run.querySelectorAll(".classes tbody tr")];
    this.tau = run.querySelector("input.tau");
    this.score = run.querySelector("input.score");

    const nearest = () => data.taus.findIndex((tau) => Math.abs(tau - this.tau.valueAsNumber) < 1e-12);
    this.tau.addEventListener("input", () => this.move(nearest(), this.model.score));
    this.score?.addEventListener("input", () => this.move(this.model.tau, this.score.valueAsNumber));
    run.querySelector(".reset").addEventListener("click", () => this.reset({}));
    run.addEventListener("click", (event) => this.follow(event.target));
    this.move(data.ownTau, data.ownScore);
    for (const box of run.querySelectorAll(".examples")) this.illustrate(box, box.parentElement.dataset.kind);
  }

  move(tauStop, scoreStop) {
    const { model, run } = this;
    model.move(tauStop, scoreStop);
    const [tau, score] = [model.data.taus[tauStop], model.data.scores[scoreStop]];
    this.tau.value = tau;
    run.querySelector(".tau-value").textContent = `${model.data.strict || !tau ? ">" : "≥"} ${tau}`;
    run.querySelector(".tau-line")?.setAttribute("d", `M${1000 * tau} 0V1000`);
    if (this.score) {
      const text = score === null ? "any" : score === "cut" ? "each class's cut" : `≥ ${score}`;
      this.score.value = scoreStop;
      this.score.setAttribute("aria-valuetext", text);
      run.querySelector(".score-value").textContent = text;
    }
    this.rows.forEach((row, place) => {
      const figures = model.figures(place);
      for (const cell of row.querySelectorAll("[data-figure]")) cell.textContent = figures[cell.dataset.figure];
    });
    run.querySelectorAll(".classes").forEach(sortTable);
    // The confusion matrix holds at the run's own settings alone.
    if (this.gallery.cell !== null && !model.isAtOwnSettings) this.gallery.filter({});
    else this.gallery.update();
  }

  reset(filter) {
    this.move(this.model.data.ownTau, this.model.data.ownScore);
    this.gallery.filter(filter);
  }

  follow(target) {
    const { showKind, showCell, showClass, open, at } = target.dataset;
    if (open) {
      this.reset({});
      zoom.open(this.model, this.model.data.images, this.model.data.images[open]);
      if (at) zoom.single(Number(at));
    }
    if (showKind) this.reset({ kind: showKind });
    else if (showCell) this.reset({ cell: Number(showCell), title: target.title });
    else if (showClass) this.gallery.filter({ label: showClass });
    else return;
    const title = this.run.querySelector(".gallery-title");
    title.focus({ preventScroll: true });
    title.scrollIntoView();
  }

  // Close-ups that stay as they are when the sliders move.
  illustrate(box, kind) {
    const model = new Model(this.model.data);
    const isOfKind = (shape) => model.kind(shape) === kind;
    const images = model.data.images.filter((image) => image.shapes.some(isOfKind));
    // The suspects come first, as the sentence names them.
    const suspects = [...this.run.querySelectorAll(`[data-shows="${kind}"]`)].map(({ dataset }) => dataset);
    const shown = new Map();
    for (const { open, at } of suspects) if (!shown.has(model.data.images[open])) shown.set(model.data.images[open], Number(at));
    for (const image of images) if (!shown.has(image)) shown.set(image, image.shapes.find(isOfKind));
    for (const [image, shape] of [...shown].slice(0, EXAMPLES_OF_A_FINDING)) {
      const scene = new Scene(model, image);
      const button = element("button", { type: "button", "aria-label": `Zoom in on ${image.name}` }, scene.svg);
      button.addEventListener("click", () => {
        zoom.open(model, images, image);
        zoom.single(shape);
      });
      box.append(element("figure", {}, button, element("figcaption", { class: "note" }, image.name)));
      scene.lookAt(shape);
    }
  }
}

const runs = [...document.querySelectorAll(".run")];
const tabs = [...document.querySelectorAll(".runs button")];

function showRun(chosen) {
  runs.forEach((run, place) => {
    run.hidden = place !== chosen;
    tabs[place]?.setAttribute("aria-pressed", place === chosen);
  });
  const data = runs[chosen].querySelector("script.data");
  if (data) new Explorer(runs[chosen], JSON.parse(data.textContent));
  data?.remove();
}

tabs.forEach((tab, place) => tab.addEventListener("click", () => showRun(place)));
showRun(0);

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});
