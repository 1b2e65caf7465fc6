// The images that hold a shape which the filter leaves, and the close-ups beside a finding.

const CARDS_AT_A_TIME = 24;
const LINES_OF_A_CARD = 4;
const EXAMPLES_OF_A_FINDING = 3;

const rankOf = (run, shape) => (run.baseline && run.news.get(shape)?.rank) ?? Number.MAX_SAFE_INTEGER;

// Each image with the shapes that the filter leaves. What a gate lists comes first, and then the worst.
function worstFirst(model, filter, disputed = null) {
  const entries = model.run.images.map((image) => {
    const shapes = image.shapes.filter(filter.has).sort((one, other) => rankOf(model.run, one) - rankOf(model.run, other));
    const errors = shapes.filter((shape) => filter.picks || model.isError(shape)).length;
    const disputes = shapes.filter((shape) => disputed?.has(model.run.ids[shape])).length;
    return { image, shapes, errors, disputes, rank: rankOf(model.run, shapes[0]) };
  });
  return entries.sort((one, other) => one.rank - other.rank || other.disputes - one.disputes || other.errors - one.errors);
}

// A list shows as many as the state has under this key, and its button asks for more.
class Paging {
  constructor(list, key, step, more = list.parentElement.querySelector(".more")) {
    Object.assign(this, { list, key, step, more });
    this.more.addEventListener("click", () => {
      const shown = list.children.length;
      address.amend({ [key]: shown + Math.max(step, CARDS_AT_A_TIME) });
      list.children[shown].querySelector("button, a, [tabindex='0']")?.focus();
    });
  }

  get most() {
    return Math.max(Number(address.state[this.key]) || 0, this.step);
  }

  show(items, draw) {
    fill(this.list, items.slice(0, this.most).map(draw));
    this.more.hidden = items.length <= this.most;
  }
}

class Gallery {
  constructor(section) {
    Object.assign(this, { section, cards: new Map(), room: section.querySelector(".room") });
    this.paging = new Paging(section.querySelector(".gallery"), "cards", CARDS_AT_A_TIME);
    addEventListener("scroll", () => this.hold(parseFloat(this.room.style.minHeight) || 0));
  }

  // Were the gallery to shrink from under the reader, the page would jump. So its room stays until they scroll back.
  hold(height = this.room.offsetHeight) {
    this.room.style.minHeight = `${Math.max(Math.min(height, innerHeight - this.room.getBoundingClientRect().top), 0)}px`;
  }

  // In a comparison, `ordering` is one run whichever is shown, so that no card moves.
  show(model, ordering, state) {
    const [filter, search] = [new Filter(model, state), (state.search ?? "").trim().toLowerCase()];
    if (!differs(this, model, ordering, state.order, filter.key, search, this.paging.most, model.run.news)) return;
    this.images = worstFirst(ordering, new Filter(ordering, state), state.order ? null : model.run.disputed)
      .map(({ image }) => model.run.images[image.place])
      .filter((image) => image.name.toLowerCase().includes(search) && (!filter.isOn || image.shapes.some(filter.has)));
    this.paging.show(this.images, (image) => this.card(model, image, filter));

    const cell = this.section.querySelector(".cell");
    cell.hidden = !state.truth;
    cell.querySelector("b").textContent = [state.truth, state.predicted].join(" as ");
    const shown = countText(this.paging.list.children.length);
    const said = this.images.length
      ? `${shown} of ${counted(this.images.length, filter.isOn || search ? "matching image" : "image")}`
      : "No image in this file matches";
    this.section.querySelector(".shown").textContent = `${said}${model === model.run.own ? "" : ", where the sliders now stand"}.`;
  }

  card(model, image, filter) {
    if (!this.cards.has(image)) {
      const [scene, caption] = [new Scene(model, image), element("figcaption")];
      const button = opener({ image: image.name }, scene.svg);
      this.cards.set(image, { scene, caption, figure: element("figure", { class: "card" }, button, caption) });
    }
    const { scene, caption, figure } = this.cards.get(image);
    const shapes = image.shapes.filter(filter.has);
    scene.model = model;
    scene.paint(scene.withCompany(shapes, filter));
    scene.mark(shapes.filter((shape) => model.run.news.has(shape)).map((shape) => scene.boxes.get(shape)));
    caption.replaceChildren(element("b", {}, image.name), ...this.lines(model, image, shapes, filter));
    return figure;
  }

  lines(model, image, shapes, filter) {
    const { run } = model;
    const count = (style) => shapes.filter((shape) => model.style(shape) === style).length;
    const tally = Object.entries({ tp: "hit", fp: "alarm", fn: "missed" })
      .filter(([, style]) => count(style) || !filter.picks)
      .map(([name, style]) => `${name} ${countText(count(style))}`);
    const order = (shape) => run.news.get(shape)?.rank ?? run.news.size;
    const notable = shapes.filter((shape) => model.isError(shape) || run.news.has(shape)).sort((one, other) => order(one) - order(other));
    const kinds = [...Map.groupBy(notable, (shape) => model.headline(shape))];
    const lines = kinds.slice(0, LINES_OF_A_CARD).map(([text, { length }]) => (length > 1 ? `${length} × ${text}` : text));
    if (kinds.length > LINES_OF_A_CARD) lines.push("…");
    if (image.photo === null && SHARED.photos.length) lines.push("Its photo is missing or damaged.");
    return [element("span", { class: "tally" }, dotted(...tally)), ...lines.map((line) => element("span", { class: "note" }, line))];
  }
}

// The close-ups of a finding are of what its link leads to, and stay as they are when the sliders move.
// Those that an earlier finding has `shown` come last.
function illustrate(finding, run, shown) {
  const [link, box] = [finding.querySelector("a"), finding.querySelector(".examples")];
  const state = address.parse(link.hash);
  const model = run.at((box.settings = state));
  // The suspects come first, as the sentence names them.
  const suspects = [...finding.closest(".run").querySelectorAll(".suspects a")].map(({ hash }) => address.parse(hash));
  const filter = new Filter(model, state);
  const worst = worstFirst(model, filter).flatMap(({ shapes }) => shapes.slice(0, 1));
  const suspected = suspects.map(({ image, shape }) => run.image(image)?.shapes.find((own) => run.key(own) === shape));
  const shapes = [...suspected.filter((shape) => state.kind && shape !== undefined && filter.has(shape)), ...worst];
  const examples = [...Map.groupBy(shapes, (shape) => run.imageOf(shape)).values()].map(([first]) => first);
  examples.sort((one, other) => shown.has(one) - shown.has(other));
  box.places = examples.map((shape) => placeOf(run, shape, box.dataset.list));
  link.hidden = !worst.length;
  examples.slice(0, EXAMPLES_OF_A_FINDING).forEach((shape, turn) => {
    const scene = new Scene(model, run.imageOf(shape));
    shown.add(shape);
    const button = opener(box.places[turn], scene.closeUp(scene.boxes.get(shape), shape).svg);
    box.append(element("figure", {}, button, element("figcaption", { class: "note" }, scene.image.name)));
  });
}
