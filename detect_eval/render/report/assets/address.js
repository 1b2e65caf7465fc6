// The one state of the page, as texts by key. It is read from the fragment of the address, and written back to it.

const address = new (class {
  // Browsers refuse to rewrite an address as often as a pointer moves.
  WRITE_AFTER = 350;
  PAUSE_OF_A_GESTURE = 1000;
  state = {};

  // `show` draws the state. `arrive` scrolls to it, which for a place that it has seen the browser does itself.
  start(show, arrive) {
    this.show = show;
    const read = () => {
      this.timer = this.gesture = clearTimeout(this.timer);
      this.state = this.parse(location.hash);
      show();
      if (!history.state) arrive();
      history.replaceState("seen", "");
    };
    addEventListener("popstate", read);
    for (const end of ["change", "click", "keyup", "pointerup"]) addEventListener(end, () => this.write());
    read();
  }

  // A plus in a name is a plus.
  parse(fragment) {
    return Object.fromEntries(new URLSearchParams(fragment.slice(1).replaceAll("+", "%2B")));
  }

  get url() {
    return Object.assign(new URL(location.href), { hash: String(new URLSearchParams(this.state)).replaceAll("+", "%20") }).href;
  }

  // Makes a step that Back undoes. The changes of one gesture, such as a drag or a word, are one step.
  go(changes, gesture = null) {
    const goesOn = gesture && gesture === this.gesture && performance.now() - this.time < this.PAUSE_OF_A_GESTURE;
    Object.assign(this, { gesture, time: performance.now() });
    if (goesOn) return this.amend(changes);
    this.write();
    this.merge(changes);
    if (this.url !== location.href) history.pushState("seen", "", this.url);
    this.show();
  }

  // Changes the present step.
  amend(changes) {
    this.merge(changes);
    this.timer ??= setTimeout(() => this.write(), this.WRITE_AFTER);
    this.show();
  }

  // An empty value removes its key.
  merge(changes) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    this.state = Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
  }

  write() {
    if (this.timer) history.replaceState("seen", "", this.url);
    this.timer = clearTimeout(this.timer);
  }
})();

const emptied = (...keys) => Object.fromEntries(keys.map((key) => [key, ""]));
const NO_FILTER = emptied("class", "kind", "truth", "predicted", "search", "cards");
const NO_IMAGE = emptied("image", "shape", "view", "among", "before", "all");

// Whether these differ from those that the same part was last drawn from.
function differs(part, ...inputs) {
  const last = part.inputs;
  part.inputs = inputs;
  return !last || inputs.some((input, place) => input !== last[place]);
}
