// One image, large, with a list of its shapes. All that is done in it is one step, so Back closes it.

const zoom = new (class {
  MOST_LISTED = 300;
  dialog = document.getElementById("zoom");
  part = (name) => this.dialog.querySelector(`.${name}`);
  stage = new Stage(this.part("stage"), (shape) => this.choose(shape, this.stage.view));

  constructor() {
    listenToKeys(this.dialog, (key, withShift) => this.press(key, withShift));
    this.dialog.addEventListener("close", () => this.dialog.open || (this.image && address.go(NO_IMAGE)));
    this.part("outside").addEventListener("click", () => {
      address.amend({ all: "1" });
      this.part("shapes").querySelector("button")?.focus();
    });
  }

  // `places` are its neighbours. Those that a fixed part of the page lists are shown at its `settings`, not the sliders'.
  show(run, state, places, settings = {}) {
    this.image = run?.image(state.image);
    if (!this.image) {
      this.inputs = null;
      tip.hide();
      return this.dialog.close();
    }
    const shown = (state.before && run.before) || run;
    const model = shown.at(state.among || state.own ? settings : state);
    const image = shown.images[this.image.place];
    const filter = new Filter(model, state.among || state.all ? {} : shown === run ? state : { class: state.class });
    const shapeIn = (own) => own.images[image.place].shapes.find((shape) => own.key(shape) === state.shape);
    const [meant, chosen] = [shapeIn(run), shown === run || state.shape?.startsWith("o") ? shapeIn(shown) : undefined];
    if (!this.dialog.open) this.dialog.showModal();
    const box = meant === undefined ? null : boxOf(this.image.paths[this.image.shapes.indexOf(meant)]);
    if (differs(this, model, image, filter.key, state.shape, run)) {
      Object.assign(this, { run, places, shown, at: this.placeAmong(places, state) });
      this.draw(model, image, filter, box, chosen);
    }
    this.stage.look(state.view, box);
  }

  placeAmong(places, { shape }) {
    const inImage = (place) => place.image === this.image.name;
    const exact = places.findIndex((place) => inImage(place) && place.shape === shape);
    return exact < 0 ? places.findIndex(inImage) : exact;
  }

  draw(model, image, filter, box, chosen) {
    const { run, shown, places, at } = this;
    const scene = this.stage.scene?.image === image ? Object.assign(this.stage.scene, { model }) : new Scene(model, image);
    const near = chosen === undefined ? new Set() : scene.around(box, chosen);
    const isListed = (shape) => shape === chosen || filter.has(shape) || (near.has(shape) && model.style(shape) === "weak");
    const order = (shape) => (shown.news.has(shape) ? 0 : model.isError(shape) ? 1 : 2);
    const shapes = image.shapes.filter(isListed).sort((one, other) => order(one) - order(other));
    scene.paint(new Set([...scene.withCompany(shapes, filter), ...near]), chosen);
    scene.mark(box ? [box] : shapes.filter((shape) => !order(shape)).map((shape) => scene.boxes.get(shape)));
    // An object that is found would only repeat the name of its prediction, unless it has an id.
    const named = shapes.filter((shape) => model.style(shape) !== "truth" || !order(shape) || shown.track?.[shape]);
    this.stage.show(scene, [...new Set([chosen ?? [], named].flat())]);

    this.dialog.querySelector("h2").textContent = image.name + (at < 0 ? "" : ` (${at + 1} of ${places.length})`);
    const side = !run.baseline ? shown.name : dotted(run.name, shown === run ? "after" : "before");
    this.part("side").replaceChildren(element("b", {}, side), `${side && " · "}${model.settings}`);
    const flip = this.part("flip");
    flip.hidden = !run.baseline && !run.disputed;
    flip.setAttribute("aria-disabled", !run.before);
    flip.setAttribute("aria-pressed", shown !== run);
    const outside = image.shapes.filter((shape) => !isListed(shape) && model.states[shape] !== BELOW_THE_SCORE).length;
    Object.assign(this.part("outside"), { hidden: !outside, textContent: `Show the ${countText(outside)} outside the filter` });
    this.list(scene, shapes, chosen);
    tip.hide();
  }

  list(scene, shapes, chosen) {
    const list = this.part("shapes");
    const hadFocus = list.contains(document.activeElement);
    const listed = shapes.filter((shape, place) => place < this.MOST_LISTED || shape === chosen);
    list.replaceChildren(...listed.map((shape) => this.item(scene, shape, shape === chosen)));
    if (shapes.length > listed.length) list.append(element("li", {}, `and ${countText(shapes.length - listed.length)} more`));
    const current = list.querySelector("[aria-current=true]");
    current?.scrollIntoView({ block: "nearest" });
    if (hadFocus) (current ?? this.dialog.querySelector("button")).focus();
  }

  item(scene, shape, isChosen) {
    const key = swatch(scene.model.style(shape));
    const button = element("button", { type: "button", "aria-current": isChosen }, key, scene.model.describe(shape));
    const { classList } = scene.paths.get(shape);
    for (const event of ["focus", "pointerenter"]) button.addEventListener(event, () => classList.add("lit"));
    for (const event of ["blur", "pointerleave"]) button.addEventListener(event, () => classList.remove("lit"));
    button.addEventListener("click", () => this.choose(shape, ""));
    return element("li", {}, button);
  }

  // The address can name only the objects of the other side, so for a prediction there the view just moves.
  choose(shape, view) {
    const { scene } = this.stage;
    if (this.shown === this.run || scene.model.isObject(shape)) address.amend({ shape: this.shown.key(shape), view });
    else this.stage.ask(scene.viewOf(scene.boxes.get(shape)));
  }

  // Whether the key is one of ours.
  press(key, withShift = false) {
    const { stage, places, at } = this;
    const { state } = address;
    const across = { ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0;
    const next = places.at(((at < 0 && across < 0 ? 0 : at) + across) % places.length);
    if (stage.press(key, withShift)) return true;
    if (across && next) address.amend({ image: next.image, shape: next.shape, view: "" });
    // A baseline cannot follow the sliders, so what is set against it leaves them too.
    else if (key.toLowerCase() === "b" && this.run.before) address.amend({ before: !state.before && 1, own: this.run.baseline && 1 });
    else if (key.toLowerCase() === "r" && this.run.disputed) {
      const shape = state.shape?.startsWith("o") ? state.shape : "";
      address.amend({ run: nextRun(withShift), before: "", shape, view: stage.view });
    } else if (key === "Escape") address.go(NO_IMAGE);
    else return false;
    return true;
  }
})();
