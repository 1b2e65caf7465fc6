// One image, large, with a list of its shapes.

const zoom = new (class {
  MOST_LISTED = 300;

  constructor() {
    this.dialog = document.getElementById("zoom");
    this.stage = this.dialog.querySelector(".stage");
    for (const button of this.dialog.querySelectorAll("[data-key]")) {
      button.addEventListener("click", () => this.press(button.dataset.key));
    }
    this.dialog.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return; // the browser's own zoom and history
      if (this.press(event.key, event.shiftKey)) event.preventDefault();
    });
    this.dialog.addEventListener("close", () => tip.hide());
    const onWheel = (event) => {
      event.preventDefault();
      const toImage = this.scene.svg.getScreenCTM().inverse();
      this.scale(event.deltaY < 0 ? 1.25 : 0.8, new DOMPoint(event.clientX, event.clientY).matrixTransform(toImage));
    };
    this.stage.addEventListener("wheel", onWheel, { passive: false });
    this.stage.addEventListener("pointermove", (event) => {
      const pixel = 1 / this.scene.svg.getScreenCTM().a;
      if (event.buttons) this.shift(-event.movementX * pixel, -event.movementY * pixel);
    });
  }

  open(model, images, image) {
    Object.assign(this, { model, images });
    if (!this.dialog.open) this.dialog.showModal();
    this.scene = new Scene(model, image);
    this.stage.replaceChildren(this.scene.svg);
    this.dialog.querySelector("h2").textContent = `${image.name} (${images.indexOf(image) + 1} of ${images.length})`;
    const visible = image.shapes.filter((shape) => model.states[shape] !== BELOW_THE_SCORE);
    const errorsFirst = visible.sort((one, other) => Boolean(model.kind(other)) - Boolean(model.kind(one)));
    const items = errorsFirst.slice(0, this.MOST_LISTED).map((shape) => this.item(shape));
    if (visible.length > items.length) items.push(element("li", {}, `and ${countText(visible.length - items.length)} more`));
    this.dialog.querySelector(".shapes").replaceChildren(...items);
    if (!this.dialog.contains(document.activeElement)) this.dialog.querySelector("button").focus();
    tip.hide();
  }

  single(shape) {
    this.scene.lookAt(shape);
    this.dialog.querySelector(`.shapes [data-shape="${shape}"]`)?.focus();
  }

  item(shape) {
    const button = element("button", { type: "button", class: "link", "data-shape": shape }, this.model.describe(shape));
    const { classList } = this.scene.paths.get(shape);
    for (const event of ["focus", "pointerenter"]) button.addEventListener(event, () => classList.add("lit"));
    for (const event of ["blur", "pointerleave"]) button.addEventListener(event, () => classList.remove("lit"));
    button.addEventListener("click", () => this.scene.lookAt(shape));
    return element("li", {}, button);
  }

  // Whether the key is one of ours.
  press(key, withShift = false) {
    const { scene, images } = this;
    const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [0, 0];
    if (withShift && (across || down)) this.shift((across * scene.view[2]) / 8, (down * scene.view[3]) / 8);
    else if (across) this.open(this.model, images, images.at((images.indexOf(scene.image) + across) % images.length));
    else if (key === "+" || key === "=") this.scale(1.5);
    else if (key === "-") this.scale(1 / 1.5);
    else if (key === "0") scene.look([0, 0, ...scene.image.size]);
    else if (key === "Escape") this.dialog.close();
    else return false;
    return true;
  }

  scale(factor, about) {
    const [left, top, width, height] = this.scene.view;
    const { x, y } = about ?? { x: left + width / 2, y: top + height / 2 };
    const side = Math.max(width, height) / factor / Math.max(...this.scene.image.size);
    if (factor > 1 ? side < 1 / 100 : side > 4) return;
    this.scene.look([x - (x - left) / factor, y - (y - top) / factor, width / factor, height / factor]);
  }

  shift(across, down) {
    const [left, top, width, height] = this.scene.view;
    this.scene.look([left + across, top + down, width, height]);
  }
})();
