// The one state of the page, as texts by key. It is read from the fragment of the address, and written back to it.

const address = new (class {
  // Browsers refuse to rewrite an address as often as a pointer moves.
  WRITE_AFTER = 350;
  PAUSE_OF_A_GESTURE = 1000;
  state = {};

  // The page can `show` the state, `locate` its own scroll position, and `arrive` at one, or else at the state's section.
  start(page) {
    this.page = page;
    const read = () => {
      this.timer = this.gesture = clearTimeout(this.timer);
      // The theme is no step, and so outlasts Back.
      const { theme } = this.state;
      this.state = this.parse(location.hash);
      if (theme && history.state) this.merge({ theme });
      page.show();
      page.arrive(history.state);
      this.writeSoon();
    };
    // The browser's own position would be in pixels, of a page whose parts change their heights.
    history.scrollRestoration = "manual";
    addEventListener("popstate", read);
    addEventListener("scroll", () => this.writeSoon());
    for (const end of ["change", "click", "keyup", "pointerup", "beforeunload"]) addEventListener(end, () => this.write());
    read();
  }

  // A plus in a name is a plus.
  parse(fragment) {
    return Object.fromEntries(new URLSearchParams(fragment.slice(1).replaceAll("+", "%2B")));
  }

  fragment(state) {
    return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`.replaceAll("+", "%20");
  }

  get url() {
    return Object.assign(new URL(location.href), { hash: this.fragment(this.state).slice(1) }).href;
  }

  // Makes a step that Back undoes. The changes of one gesture, such as a drag or a word, are one step.
  go(changes, gesture = null) {
    const goesOn = gesture && gesture === this.gesture && performance.now() - this.time < this.PAUSE_OF_A_GESTURE;
    Object.assign(this, { gesture, time: performance.now() });
    if (goesOn) return this.amend(changes);
    history.replaceState(this.page.locate(), "", this.url);
    this.merge(changes);
    if (this.url !== location.href) history.pushState(history.state, "", this.url);
    this.amend({});
  }

  // Changes the present step.
  amend(changes) {
    this.merge(changes);
    this.writeSoon();
    this.page.show();
  }

  // An empty value removes its key.
  merge(changes) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    this.state = Object.fromEntries(entries.map(([key, value]) => [key, String(value)]));
  }

  writeSoon() {
    this.timer ??= setTimeout(() => this.write(), this.WRITE_AFTER);
  }

  write() {
    if (this.timer) history.replaceState(this.page.locate(), "", this.url);
    this.timer = clearTimeout(this.timer);
  }
})();

const emptied = (...keys) => Object.fromEntries(keys.map((key) => [key, ""]));
const NO_FILTER = emptied("class", "kind", "truth", "predicted", "search", "cards");
const NO_SLIDERS = emptied("iou", "score");
const NO_IMAGE = emptied("image", "shape", "view", "among", "before", "own", "all", "track", "frame", "step");
const NO_TRACK_FILTER = emptied("sequence", "id");

// Whether these differ from those that the same part was last drawn from.
function differs(part, ...inputs) {
  const last = part.inputs;
  part.inputs = inputs;
  return !last || inputs.some((input, place) => input !== last[place]);
}
