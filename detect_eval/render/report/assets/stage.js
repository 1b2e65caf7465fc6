// The picture of the large view: the names on its shapes, and moving about by mouse, wheel and fingers.

// A dialog's buttons stand for keys. `press` says whether a key is one of the dialog's.
function listenToKeys(dialog, press) {
  for (const button of dialog.querySelectorAll("[data-key]")) button.addEventListener("click", () => press(button.dataset.key));
  dialog.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return; // the browser's own zoom and history
    if (!(event.key.startsWith("Arrow") && event.target.matches(".span")) && press(event.key, event.shiftKey)) event.preventDefault();
  });
}

class Stage {
  MOST_TAGS = 80;
  MOST_PIXELS_OF_A_TAP = 6;
  pointers = new Map();
  tags = element("div", { class: "tags", "aria-hidden": true });

  constructor(frame, choose) {
    this.frame = frame;
    const onWheel = (event) => {
      event.preventDefault();
      this.scale(event.deltaY < 0 ? 1.25 : 0.8, this.inImage(event));
    };
    frame.addEventListener("wheel", onWheel, { passive: false });
    frame.addEventListener("pointerdown", (event) => {
      if (event.isPrimary) this.pointers.clear();
      this.way = this.pointers.size ? Infinity : 0;
      if (!event.button) this.pointers.set(event.pointerId, event);
    });
    addEventListener("pointermove", (event) => this.pointers.has(event.pointerId) && this.drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      frame.ownerDocument.addEventListener(end, ({ pointerId, target }) => {
        const isTap = this.pointers.delete(pointerId) && this.way < this.MOST_PIXELS_OF_A_TAP && end === "pointerup";
        if (isTap && shapeAt(target)) choose(Number(shapeAt(target)));
      });
    }
    new ResizeObserver(() => this.scene && this.name()).observe(frame);
  }

  // The shapes are those to name, the most telling first.
  show(scene, shapes) {
    Object.assign(this, { scene, shapes });
    fill(this.frame, [scene.svg, this.tags]);
  }

  // The part of the image that the address asks for, or else that around the box, or else all.
  look(asked = "", box = null) {
    const view = asked.split("_").map(Number);
    const isSound = view.length === 4 && view.every((number) => Math.abs(number) < 1e7) && view[2] > 0 && view[3] > 0;
    this.scene.look(isSound ? view : box ? this.scene.viewOf(box) : [0, 0, ...this.scene.image.size]);
    this.name();
  }

  get view() {
    return this.scene.view.map((number) => Number(number.toFixed(1))).join("_");
  }

  ask(view) {
    this.scene.look(view);
    address.amend({ view: this.view });
  }

  // A name goes above its shape, or else into a corner of it or below it, or is left out if those are taken.
  name() {
    const [{ model, boxes, svg }, frame, taken] = [this.scene, this.frame.getBoundingClientRect(), []];
    const { a: scale, e, f } = svg.getScreenCTM() ?? {};
    const tags = this.shapes.flatMap((shape) => {
      const [box, text] = [boxes.get(shape), model.tag(shape)];
      const [left, top] = [box.x * scale + e - frame.x, box.y * scale + f - frame.y];
      const [right, bottom] = [left + box.width * scale, top + box.height * scale];
      const isInView = right > 0 && bottom > 0 && left < frame.width && top < frame.height;
      if (!text || !isInView || taken.length >= this.MOST_TAGS) return [];
      const [width, height] = [Math.min(7.5 * text.length + 8, 200), 18];
      const x = Math.max(Math.min(left, frame.width - width), 0);
      const spots = [top - height, top, bottom - height, Math.max(bottom, top + height)].map((y) => ({ x, y: Math.max(y, 0), width, height }));
      const spot = spots.find((free) => !taken.some((other) => sharedArea(free, other)));
      if (!spot) return [];
      taken.push(spot);
      return element("span", { class: `of-${model.style(shape)}`, style: `left: ${spot.x}px; top: ${spot.y}px` }, text);
    });
    this.tags.replaceChildren(...tags);
  }

  inImage({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.scene.svg.getScreenCTM().inverse());
  }

  // What lay under one pointer, or between two, stays there.
  drag(event) {
    const grip = () => {
      const [one, other = one] = this.pointers.values();
      const span = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
      return { clientX: (one.clientX + other.clientX) / 2, clientY: (one.clientY + other.clientY) / 2, span };
    };
    const from = grip();
    this.pointers.set(event.pointerId, event);
    const to = grip();
    this.way += Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY);
    if (this.way >= this.MOST_PIXELS_OF_A_TAP) this.scale(from.span && to.span ? to.span / from.span : 1, this.inImage(from), this.inImage(to));
  }

  // The point `about` of the image goes to where `onto` now is.
  scale(wanted, about, onto = about) {
    const [left, top, width, height] = this.scene.view;
    const middle = { x: left + width / 2, y: top + height / 2 };
    const [from, to] = [about ?? middle, onto ?? middle];
    const side = Math.max(width, height) / wanted / Math.max(...this.scene.image.size);
    const factor = (wanted > 1 ? side < 1 / 100 : side > 4) ? 1 : wanted;
    this.ask([from.x - (to.x - left) / factor, from.y - (to.y - top) / factor, width / factor, height / factor]);
  }

  // Whether the key moves the picture.
  press(key, withShift) {
    const way = withShift && { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    if (way) this.nudge(...way);
    else if (key === "+" || key === "=") this.scale(1.5);
    else if (key === "-") this.scale(1 / 1.5);
    else if (key === "0") this.ask([0, 0, ...this.scene.image.size]);
    else return false;
    return true;
  }

  nudge(across, down) {
    const [left, top, width, height] = this.scene.view;
    this.ask([left + (across * width) / 8, top + (down * height) / 8, width, height]);
  }
}
