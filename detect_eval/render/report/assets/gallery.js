// The images that hold a shape of the chosen class, kind or cell.

const CARDS_AT_A_TIME = 24;
const LINES_OF_A_CARD = 4;

class Gallery {
  constructor(run, model) {
    Object.assign(this, { run, model, cell: null, most: CARDS_AT_A_TIME, cards: new Map() });
    this.classFilter = run.querySelector(".class-filter");
    this.kindFilter = run.querySelector(".kind-filter");
    this.chosen = run.querySelector(".chosen");
    this.more = run.querySelector(".more");
    for (const select of [this.classFilter, this.kindFilter]) {
      select.addEventListener("change", () => this.filter({ label: this.classFilter.value, kind: this.kindFilter.value }));
    }
    this.chosen.addEventListener("click", () => {
      this.filter({});
      this.kindFilter.focus();
    });
    this.more.addEventListener("click", () => {
      const next = this.images[this.most];
      this.most += CARDS_AT_A_TIME;
      this.update();
      this.cards.get(next).button.focus();
    });
  }

  filter({ label = "", kind = "", cell = null, title = "" }) {
    Object.assign(this, { cell, most: CARDS_AT_A_TIME });
    this.classFilter.value = label;
    this.kindFilter.value = kind;
    Object.assign(this.chosen, { textContent: `${title} ×`, hidden: cell === null });
    this.update();
  }

  // Null if nothing is filtered.
  get test() {
    const { model, cell } = this;
    const [label, kind] = [this.classFilter.value, this.kindFilter.value];
    if (cell !== null) return (shape) => model.data.cell[shape] === cell;
    if (!label && !kind) return null;
    return (shape) =>
      model.states[shape] !== BELOW_THE_SCORE &&
      (!label || model.data.label[shape] === Number(label)) &&
      (kind === "news" ? model.news(shape) : model.kind(shape).startsWith(kind));
  }

  update() {
    const { test, model } = this;
    this.images = model.data.images.filter((image) => !test || image.shapes.some(test));
    const cards = this.images.slice(0, this.most).map((image) => this.card(image, test ?? (() => true)));
    const grid = this.run.querySelector(".gallery");
    if (cards.length !== grid.children.length || cards.some((card, place) => card !== grid.children[place])) {
      grid.replaceChildren(...cards);
    }
    this.more.hidden = this.images.length <= this.most;
    const example = model.data.examples[this.cell];
    this.run.querySelector(".shown").textContent = cards.length
      ? `${countText(cards.length)} of ${counted(this.images.length, test ? "matching image" : "image")}.`
      : `No image in this file has one.${example ? ` See ${example}.` : ""}`;
  }

  card(image, test) {
    if (!this.cards.has(image)) {
      const scene = new Scene(this.model, image);
      const button = element("button", { type: "button", "aria-label": `Zoom in on ${image.name}` }, scene.svg);
      button.addEventListener("click", () => zoom.open(this.model, this.images, image));
      const caption = element("figcaption");
      this.cards.set(image, { scene, button, caption, figure: element("figure", { class: "card" }, button, caption) });
    }
    const { scene, caption, figure } = this.cards.get(image);
    scene.paint(test);
    caption.replaceChildren(element("b", {}, image.name), ...this.lines(image, test));
    return figure;
  }

  lines(image, test) {
    const { model } = this;
    const count = (style) => countText(image.shapes.filter((shape) => model.style(shape) === style).length);
    const errors = new Map();
    const rank = (shape) => 2 * Boolean(test(shape)) + Boolean(model.news(shape));
    const notable = image.shapes.filter((shape) => model.kind(shape) || model.news(shape));
    for (const shape of notable.sort((one, other) => rank(other) - rank(one))) {
      errors.set(model.headline(shape), (errors.get(model.headline(shape)) ?? 0) + 1);
    }
    const lines = [...errors].slice(0, LINES_OF_A_CARD).map(([text, times]) => (times > 1 ? `${times} × ${text}` : text));
    if (errors.size > LINES_OF_A_CARD) lines.push("…");
    if (image.photo === null && SHARED.photos.length) lines.push("Its photo is missing or damaged.");
    return [
      element("span", { class: "tally" }, `tp ${count("hit")} · fp ${count("alarm")} · fn ${count("missed")}`),
      ...lines.map((line) => element("span", { class: "note" }, line)),
    ];
  }
}
