// One image with its shapes, as SVG. Users' text only ever goes into textContent and attributes.

function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "image", "rect"].includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const tip = {
  box: document.getElementById("tip"),

  show(text, event) {
    // An open dialog lies above all that is outside it.
    (event.target.closest("dialog") ?? document.body).append(this.box);
    Object.assign(this.box, { textContent: text, hidden: false });
    const left = Math.min(event.clientX + 12, document.documentElement.clientWidth - this.box.offsetWidth - 4);
    const top = event.clientY - this.box.offsetHeight - 10;
    Object.assign(this.box.style, { left: `${Math.max(left, 0)}px`, top: `${top < 0 ? event.clientY + 20 : top}px` });
  },

  hide() {
    this.box.hidden = true;
  },
};

class Scene {
  constructor(model, image) {
    Object.assign(this, { model, image, paths: new Map() });
    const [width, height] = image.size;
    const ground =
      image.photo === null
        ? element("rect", { width, height })
        : element("image", { width, height, preserveAspectRatio: "none", href: SHARED.photos[image.photo] });
    image.shapes.forEach((shape, place) => {
      this.paths.set(shape, element("path", { d: image.paths[place], "data-shape": shape }));
    });
    // Small shapes lie on top, where the pointer can reach them.
    const largestFirst = [...image.shapes].sort((one, other) => model.data.area[other] - model.data.area[one]);
    const shapes = element("g", {}, ...largestFirst.map((shape) => this.paths.get(shape)));
    this.svg = element("svg", { class: "scene", role: "img", "aria-label": image.name }, ground, shapes);
    this.svg.addEventListener("pointermove", (event) => {
      const shape = event.target.dataset.shape;
      if (shape === undefined) tip.hide();
      else tip.show(model.describe(Number(shape)), event);
    });
    this.svg.addEventListener("pointerleave", () => tip.hide());
    this.look([0, 0, width, height]);
    this.paint();
  }

  // In a crowded image, the shapes that are not chosen fade.
  paint(isChosen = () => true) {
    for (const [shape, path] of this.paths) {
      const fades = !isChosen(shape) && this.image.shapes.length > 8;
      path.setAttribute("class", this.model.style(shape) + (fades ? " faded" : ""));
    }
  }

  look(view) {
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
  }

  // The scene must be on the page.
  lookAt(shape) {
    const { x, y, width, height } = this.paths.get(shape).getBBox();
    const side = Math.min(Math.max(1.6 * Math.max(width, height), 400), Math.max(...this.image.size));
    this.look([x + (width - side) / 2, y + (height - side) / 2, side, side]);
  }
}
