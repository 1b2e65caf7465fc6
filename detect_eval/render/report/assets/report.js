// Draws the page from the state, and turns its controls and links into changes of the state.

const unhidden = (selector) => [...document.querySelectorAll(selector)].filter((part) => !part.closest("[hidden]"));
const referenceControl = document.querySelector("[data-state=reference]");

// One run's part of the page. What takes time is made when it is first shown.
class Article {
  constructor(part) {
    const data = part.querySelector("script.data");
    Object.assign(this, { part, name: part.dataset.run, run: data && new Run(part.dataset.run, JSON.parse(data.textContent)) });
    this.rows = [...part.querySelectorAll(".counts, .classes tbody tr")];
    this.tables = [...part.querySelectorAll("[data-sorted]")].map((table) => new SortedTable(table));
    this.timelines = part.querySelector("script.timelines");
    data?.remove();
  }

  show(state) {
    const { part, run } = this;
    const model = run?.at(state);
    if (run && !this.gallery) {
      this.gallery = new Gallery(part.querySelector("[data-section=gallery]"));
      const shown = new Set();
      for (const finding of part.querySelectorAll(".findings li:has(.examples)")) illustrate(finding, run, shown);
    }
    if (run && differs(this, model, state.class)) {
      this.showSliders(model);
      for (const curves of part.querySelectorAll("[data-section=curves]")) showCurves(curves, model, state.class);
    }
    if (this.timelines && !this.tracks) {
      this.tracks = new Tracks(this.name, part, JSON.parse(this.timelines.textContent));
      this.timelines.replaceChildren();
    }
    this.tracks?.show(state);
    for (const table of this.tables) table.show(state, model);
    this.gallery?.show(model, (referenceControl ? (articleCalled(state.order) ?? articles[0]).run : run).at(state), state);
  }

  showSliders(model) {
    const { part, run } = this;
    const { text: least, remark } = run.scores[model.score];
    const stands = { tau: [run.taus[model.tau], model.tauText], score: [model.score, remark ? `${least} (${remark})` : least] };
    for (const slider of part.querySelectorAll("[type=range]")) {
      const [value, text] = stands[slider.className];
      slider.value = value;
      slider.setAttribute("aria-valuetext", text);
      part.querySelector(`.${slider.className}-value`).textContent = text;
    }
    this.rows.forEach((row, place) => {
      const figures = model.figures(place);
      for (const cell of row.querySelectorAll("[data-figure]")) cell.textContent = figures[cell.dataset.figure];
    });
  }

  slide({ className, value, valueAsNumber }) {
    const { taus, ownTau, scores } = this.run;
    adjust(className === "score" ? { score: scores[value].key } : { iou: valueAsNumber === taus[ownTau] ? "" : value }, className);
  }
}

const articles = [...document.querySelectorAll(".run")].map((part) => new Article(part));
const articleCalled = (name) => articles.find((article) => article.name === name);
const nextRun = (backwards) => articles.at((articles.indexOf(page.article) + (backwards ? -1 : 1)) % articles.length).name;

const page = {
  notice: document.getElementById("notice"),

  show() {
    const { state } = address;
    if (state.image && !state.run) address.merge({ run: articles.find(({ run }) => run?.image(state.image))?.name });
    if ((state.track || state.sequence) && !state.run) address.merge({ run: articles.find(({ timelines }) => timelines)?.name });
    this.article = articleCalled(address.state.run) ?? articles[0];
    if (state.theme) document.documentElement.dataset.theme = state.theme;
    else delete document.documentElement.dataset.theme;
    const values = { ...state, run: this.article?.name, order: articleCalled(state.order)?.name };
    if (referenceControl) {
      const offered = [...referenceControl.options];
      values.reference = (offered.find(({ value }) => value === state.reference) ?? offered.find((own) => own.defaultSelected)).value;
    }
    if (differs(this, this.article, values.reference)) this.arrange(values.reference);
    for (const control of document.querySelectorAll("[data-state]")) {
      if (control.value !== (values[control.dataset.state] ?? "")) control.value = values[control.dataset.state] ?? "";
    }
    this.article?.show(state);
    for (const list of this.lists) list.show();
    const among = state.among && unhidden("[data-list]").find(({ dataset }) => dataset.list === state.among);
    const linked = among && (among.places ?? [...among.querySelectorAll("a")].map(({ hash }) => address.parse(hash)));
    zoom.show(this.article?.run, state, linked || this.article?.gallery?.images.map(({ name }) => ({ image: name })), among?.settings);
    clipView?.show(this.article?.tracks, state);
    if (differs(this.notice, state.run, state.image, state.track, state.frame, state.iou, state.score)) this.say(this.lacking(state));
  },

  arrange(reference) {
    for (const { part } of articles) part.hidden = part !== this.article.part;
    for (const part of document.querySelectorAll("[data-reference]")) part.hidden = part.dataset.reference !== reference;
    if (reference !== undefined && this.article.run && differs(referenceControl, reference)) {
      setAgainstReference(articles.map(({ run }) => run), articleCalled(reference).run);
    }
    this.lists = unhidden("[data-news]").map((list) => (list.changes ??= new ChangeList(list, articleCalled(list.dataset.run).run)));
    const item = ({ dataset }) => element("li", {}, element("a", { href: `#at=${encodeURIComponent(dataset.section)}` }, dataset.title));
    document.getElementById("contents").replaceChildren(...unhidden("[data-title]").map(item));
  },

  lacking({ run, image, track, frame, iou, score }) {
    if (run && !articleCalled(run)) return `This report has no run called “${run}”.`;
    if (image && !zoom.image) return `This file holds no image called “${image}”. A large set has only some of its images here.`;
    if (track && !clipView?.span) return `This file holds no frames around a switch or a break of “${track}”${frame ? ` in frame ${frame}` : ""}.`;
    const own = this.article?.run;
    const model = own?.at({ iou, score });
    const hasTau = !iou || own?.taus[model.tau] === Number(iou);
    const hasScore = !own?.score || !Number.isFinite(Number(score)) || own.scores[model.score].value === Number(score);
    return own && !(hasTau && hasScore) ? `The sliders have no such stop, and stand at the nearest: ${model.settings}.` : "";
  },

  say(text) {
    (openDialog() ?? document.body).append(this.notice);
    this.notice.textContent = text;
  },

  locate() {
    const section = sectionInView();
    return { name: section?.dataset.section, top: section?.getBoundingClientRect().top, scrollY };
  },

  // Without a known place: the section that the state names, or else the one that its filter or its sliders are about.
  arrive(place) {
    const { state } = address;
    const keys = { timelines: { track: "", ...NO_TRACK_FILTER }, gallery: { image: "", ...NO_FILTER }, explore: NO_SLIDERS };
    const name = state.at ?? Object.keys(keys).find((own) => Object.keys(keys[own]).some((key) => state[key]));
    const section = sectionCalled(place ? place.name : name);
    const frame = section?.getBoundingClientRect();
    if (place && !section) return scrollTo(0, place.scrollY);
    if (place && place.top + frame.height > innerHeight / 3) return scrollBy(0, frame.top - place.top);
    section?.scrollIntoView();
    if (!openDialog()) section?.focus({ preventScroll: true });
  },
};

const openDialog = () => document.querySelector("dialog[open]");
const sectionCalled = (name) => unhidden("[data-section]").find(({ dataset }) => dataset.section === name);
const sectionInView = () => scrollY ? unhidden("[data-section]").findLast((part) => part.getBoundingClientRect().top < innerHeight / 2) : undefined;
const sectionName = () => sectionInView()?.dataset.section;

// A change by a control. The page stays where it is, and the address says where that is.
function adjust(changes, gesture) {
  page.article?.gallery?.hold();
  address.go({ ...changes, at: sectionName() }, gesture);
}

// Only in a comparison does the rest of the state mean anything in another run.
function changeRun(run) {
  const place = referenceControl && sectionInView()?.closest(".run") ? page.locate() : null;
  address.go({ ...(referenceControl ? {} : { ...NO_FILTER, ...NO_SLIDERS, ...NO_TRACK_FILTER }), run, at: place?.name ?? "summary" });
  if (place) page.arrive(place);
  else sectionCalled("summary").scrollIntoView();
}

function follow(link) {
  const changes = address.parse(link.hash);
  if (link.closest("dialog")) return address.amend({ ...NO_IMAGE, ...changes });
  const isOfOtherImages = !referenceControl && changes.run && changes.run !== page.article.name;
  const filters = isOfOtherImages || Object.keys(NO_FILTER).some((key) => key in changes);
  const slides = Object.keys(NO_SLIDERS).some((key) => key in changes && changes[key] !== (address.state[key] ?? ""));
  link.closest(":popover-open")?.hidePopover();
  const at = changes.at ?? sectionName();
  address.go({ ...NO_IMAGE, ...(filters && NO_FILTER), ...(isOfOtherImages && NO_SLIDERS), ...changes, at });
  if (changes.at) page.arrive();
  if (slides) page.say(`The sliders now stand where the gate counted: ${page.article.run.at(address.state).settings}.`);
}

async function copyLink() {
  address.amend({ at: sectionName() });
  try {
    await navigator.clipboard.writeText(address.url);
    page.say("The link is copied. Whoever opens it needs this file at the same address, or can put the part from # after their own.");
  } catch {
    prompt("Copy this link:", address.url); // a page that came over plain HTTP has no clipboard
  }
}

const ACTIONS = {
  reset: () => adjust(NO_SLIDERS),
  copy: copyLink,
  theme: () => address.amend({ theme: getComputedStyle(document.documentElement).colorScheme === "dark" ? "light" : "dark" }),
  dropCell: () => {
    adjust({ truth: "", predicted: "" });
    sectionCalled("gallery").focus({ preventScroll: true });
  },
};

document.addEventListener("click", (event) => {
  const [link, action] = [event.target.closest("a[href^='#']"), event.target.closest("[data-action]")];
  if (action) ACTIONS[action.dataset.action]();
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link);
});
document.addEventListener("pointerdown", () => page.say(""));
document.addEventListener("input", ({ target }) => {
  const key = target.dataset.state;
  if (target.type === "range") page.article.slide(target);
  else if (key === "run") changeRun(target.value);
  else if (key) adjust({ [key]: target.value, cards: "" }, target.type === "search" && key);
});
document.addEventListener("keydown", (event) => {
  if (page.notice.textContent && event.key === "Escape") page.say("");
  const isOurs = event.key.toLowerCase() === "r" && !(event.ctrlKey || event.metaKey || event.altKey);
  if (isOurs && referenceControl && !event.target.closest("dialog, select, [type=search]")) changeRun(nextRun(event.shiftKey));
});
// A browser leaves what has the focus under a sticky bar or a table's head, where it counts as in view.
document.addEventListener("focusin", ({ target }) => {
  if (target.matches("main :focus-visible:not([data-section], .sliders *)")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

address.start(page);
