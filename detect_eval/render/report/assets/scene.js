// One image with its shapes, as SVG. Users' text only ever goes into textContent and attributes.

function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "image", "rect"].includes(tag);
  const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Leaves alone what is in its place already, which may have the focus.
function fill(parent, children) {
  const same = children.findIndex((child, place) => child !== parent.children[place]);
  const kept = same < 0 ? children.length : same;
  while (parent.children.length > kept) parent.lastChild.remove();
  parent.append(...children.slice(kept));
}

const tip = {
  box: document.getElementById("tip"),

  show(text, event) {
    // An open dialog lies above all that is outside it.
    event.target.closest("dialog, main").append(this.box);
    Object.assign(this.box, { textContent: text, hidden: false });
    const left = Math.min(event.clientX + 12, document.documentElement.clientWidth - this.box.offsetWidth - 4);
    const top = event.clientY - this.box.offsetHeight - 10;
    Object.assign(this.box.style, { left: `${Math.max(left, 0)}px`, top: `${top < 0 ? event.clientY + 20 : top}px` });
  },

  hide() {
    this.box.hidden = true;
  },
};

// The box around a path, each of whose rings is a point and then steps.
function boxOf(path) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of path.split("M").slice(1)) {
    const numbers = ring.match(/-?\d+/g).map(Number);
    for (let at = 0, x = 0, y = 0; at < numbers.length; at += 2) {
      [x, y] = [x + numbers[at], y + numbers[at + 1]];
      [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
    }
  }
  return path ? { x: left, y: top, width: right - left, height: bottom - top } : { x: 0, y: 0, width: 0, height: 0 };
}

const areaOf = (box) => box.width * box.height;

function sharedArea(one, other) {
  const along = (start, size) => Math.min(one[start] + one[size], other[start] + other[size]) - Math.max(one[start], other[start]);
  return Math.max(along("x", "width"), 0) * Math.max(along("y", "height"), 0);
}

// An open path is a skeleton, whose joints are its steps of no length. Its box takes the pointer, as its lines are thin.
function drawn(shape, d, { x, y, width, height }) {
  if (d.endsWith("z")) return element("path", { d, "data-shape": shape });
  const joints = (d.match(/M[^M]*l0 0(?=M|$)/g) ?? []).join("");
  const parts = [element("path", { d }), element("path", { d: joints, class: "joints" })];
  return element("g", { "data-shape": shape }, ...parts, element("rect", { x, y, width, height }));
}

const swatch = (style) => element("svg", { class: "swatch", viewBox: "0 0 30 10", "aria-hidden": true }, element("path", { class: style, d: "M2 5H28" }));
const shapeAt = (target) => target.closest("[data-shape]")?.dataset.shape;

class Scene {
  constructor(model, image) {
    image.boxes ??= new Map(image.shapes.map((shape, place) => [shape, boxOf(image.paths[place])]));
    const path = (shape, place) => [shape, drawn(shape, image.paths[place], image.boxes.get(shape))];
    Object.assign(this, { model, image, boxes: image.boxes, paths: new Map(image.shapes.map(path)) });
    const [width, height] = image.size;
    const photo = ([x, y, width, height]) => element("image", { x, y, width, height, preserveAspectRatio: "none", href: SHARED.photos[image.photo] });
    const ground = image.photo === null || image.crop ? [element("rect", { width, height })] : [];
    if (image.photo !== null) ground.push(photo(image.crop || [0, 0, width, height]));
    // Small shapes lie on top, where the pointer can reach them. A predicted skeleton lies on that of its object.
    const size = (shape) => areaOf(this.boxes.get(shape)) * (model.isObject(shape) && this.isSkeleton(shape) ? 2 : 1);
    const largestFirst = image.shapes.toSorted((one, other) => size(other) - size(one));
    this.corners = element("path", { class: "corners" });
    const shapes = element("g", {}, ...largestFirst.map((shape) => this.paths.get(shape)), this.corners);
    this.svg = element("svg", { class: "scene", role: "img", "aria-label": image.name }, ...ground, shapes);
    this.svg.addEventListener("pointermove", (event) => {
      const shape = shapeAt(event.target);
      if (shape === undefined || event.pointerType === "touch") tip.hide();
      else tip.show(this.model.describe(Number(shape)), event);
    });
    this.svg.addEventListener("pointerleave", () => tip.hide());
    this.look([0, 0, width, height]);
  }

  isSkeleton(shape) {
    return this.paths.get(shape)?.tagName === "g";
  }

  // The other shapes get the class `rest`, and are never drawn if they are under the score.
  paint(standingOut, chosen, rest = "faded") {
    for (const [shape, path] of this.paths) {
      const style = this.model.style(shape);
      const manner = shape === chosen ? "chosen" : standingOut.has(shape) ? "" : style === "weak" ? "gone" : rest;
      path.setAttribute("class", manner === "gone" ? manner : `${style} ${manner}`);
    }
  }

  mark(boxes) {
    const corners = boxes.map(({ x, y, width, height }) => {
      const gap = Math.max(0.09 * Math.max(width, height), 30);
      const corner = (across, down) =>
        `M${x + (across > 0 ? -gap : width + gap)} ${y + (down > 0 ? -gap : height + gap)}` +
        `m${2 * gap * across} 0h${-2 * gap * across}v${2 * gap * down}`;
      return corner(1, 1) + corner(-1, 1) + corner(1, -1) + corner(-1, -1);
    });
    this.corners.setAttribute("d", corners.join(""));
  }

  // The few shapes that tell what became of the one in this box. For an object those are predictions.
  around(box, chosen) {
    const { model, boxes } = this;
    const { label, score, objects, taus } = model.run;
    const share = (shape, ofWhich) => sharedArea(box, boxes.get(shape)) / ofWhich(areaOf(box), areaOf(boxes.get(shape)));
    // Few points of an object may be labelled, so the box of its pair can be quite another.
    const isItsPose = (shape) => this.isSkeleton(chosen) && model.iou(chosen) > 0 && model.iou(shape) === model.iou(chosen);
    const fit = (shape) => (isItsPose(shape) ? 1 : share(shape, Math.max));
    const isKin = (shape) => chosen === undefined || label[shape] === label[chosen];
    const tells = (shape) => {
      if (shape === chosen || (model.isObject(shape) && model.isObject(chosen))) return false;
      if (model.style(shape) === "hit" || !isKin(shape)) return fit(shape) >= Math.min(taus[model.tau], 0.4) && fit(shape) > 0;
      return isItsPose(shape) || share(shape, Math.min) >= 0.2;
    };
    const { weak = [], ...others } = Object.groupBy(this.image.shapes.filter(tells), (shape) => model.style(shape));
    const fitting = weak.filter((shape) => model.kind(chosen) === "fn.below_min_score" && isKin(shape) && fit(shape) >= taus[model.tau]);
    const surest = fitting.sort((one, other) => score[other - objects] - score[one - objects]).slice(0, 1);
    const nearest = Object.values(others).flatMap((own) => own.sort((one, other) => fit(other) - fit(one)).slice(0, 2));
    return new Set([...nearest, ...surest]);
  }

  // What a filter leaves, and if it picks single shapes, what lies around the first few.
  withCompany(shapes, filter) {
    const company = filter.picks ? shapes.slice(0, 5).flatMap((shape) => [...this.around(this.boxes.get(shape), shape)]) : [];
    return new Set([...shapes, ...company]);
  }

  // `chosen` is the shape that has this box, if this scene has it.
  closeUp(box, chosen) {
    this.paint(this.around(box, chosen), chosen, "gone");
    this.mark([box]);
    this.look(this.viewOf(box));
    return this;
  }

  viewOf({ x, y, width, height }) {
    const longer = Math.max(width, height);
    const side = Math.max(Math.min(1.8 * longer, Math.max(...this.image.size)), 1.25 * longer, 500);
    return [x + (width - side) / 2, y + (height - side) / 2, side, side];
  }

  look(view) {
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
  }
}

// Opens the large view, at this place in the address's terms.
function opener(place, ...pictures) {
  const button = element("button", { type: "button" }, ...pictures);
  button.addEventListener("click", () => address.go({ ...NO_IMAGE, ...place, at: sectionName() }));
  return button;
}

function placeOf(run, shape, among) {
  return { run: run.name, image: run.imageOf(shape).name, shape: run.key(shape), among };
}
