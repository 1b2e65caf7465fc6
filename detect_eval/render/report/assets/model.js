// A run's data at a stop of the sliders. Python did every matching; this only looks them up.

const SHARED = JSON.parse(document.getElementById("shared").textContent);
const [BELOW_THE_SCORE, HIT, IGNORED] = [0, 1, 2];

const countText = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

// Python rounds an exact half to even, and toFixed rounds it up. In binary, only odd sixteenths are such halves.
function ratioText(part, whole) {
  if (!whole) return "-";
  const ratio = part / whole;
  return ((ratio * 16) % 4 === 1 ? ratio - 1e-9 : ratio).toFixed(3);
}

// Four digits, rounded down, as in the tables.
function scoreText(score) {
  const [digits, exponent] = score.toExponential().split("e");
  return Number(`${Math.floor(`${digits}e3`)}e${exponent - 3}`);
}

// The place of the value that is nearest to a text, or -1 if that is no number.
function nearest(values, text) {
  const gaps = values.map((value) => (value === null ? Infinity : Math.abs(value - parseFloat(text))));
  return Number.isFinite(Math.min(...gaps)) ? gaps.indexOf(Math.min(...gaps)) : -1;
}

// The runs of a comparison have the same images in the same order, and so has a gate's baseline.
class Run {
  constructor(name, data) {
    Object.assign(this, data, { name, objects: data.ids.length, objectOf: new Map(data.ids.map((id, shape) => [id, shape])) });
    this.images.forEach((image, place) => (image.place = place));
    this.own = this.last = new Model(this, data.ownTau, data.ownScore);
    data.baseline?.images.forEach(({ shapes, paths }, place) => {
      data.baseline.images[place].paths = this.images[place].paths.slice(0, shapes.length - paths.length).concat(paths);
    });
    this.setAgainst(data.baseline && new Run("baseline", data.baseline), data.changes ?? {});
  }

  // `changes` has, for each kind of news, its shapes with their reasons.
  setAgainst(before, changes) {
    const all = Object.entries(changes).flatMap(([kind, list]) => list.map(([shape, why]) => ({ kind, shape, why })));
    Object.assign(this, { before, changes, news: new Map(all.map((change, rank) => [change.shape, { ...change, rank }])) });
  }

  at({ iou, score = "" }) {
    const keyed = score === "any" ? 0 : this.scores.findIndex((stop) => stop.key === score);
    const tau = [nearest(this.taus, iou), this.ownTau].find((place) => place >= 0);
    const stop = [keyed, nearest(this.scores.map(({ value }) => value), score), this.ownScore].find((place) => place >= 0);
    this.last = [this.own, this.last].find((model) => model.tau === tau && model.score === stop) ?? new Model(this, tau, stop);
    return this.last;
  }

  // By its name, or by its file's name or stem if no other has that.
  image(name = "") {
    const spellings = [(own) => own, (own) => own.replaceAll(" ", "+"), (own) => own.replace(/.*[\\/]/, "")];
    spellings.push((own) => own.replace(/.*[\\/]|\.\w+$/g, ""));
    const fitting = spellings.map((spelt) => this.images.filter((image) => name && spelt(image.name) === name));
    return fitting.find((images) => images.length === 1)?.[0];
  }

  imageOf(shape) {
    this.owners ??= new Map(this.images.flatMap((image) => image.shapes.map((own) => [own, image])));
    return this.owners.get(shape);
  }

  // What the address calls a shape. An object has the same key in every run.
  key(shape) {
    return shape < this.objects ? `o${this.ids[shape]}` : `p${shape - this.objects}`;
  }

  finds(id) {
    return this.own.states[this.objectOf.get(id)] === HIT;
  }
}

class Model {
  constructor(run, tau, score) {
    Object.assign(this, { run, tau, score });
    this.states = this.frame(run.states, 2 * run.label.length);
  }

  frame(frames, size) {
    const values = new Int32Array(size);
    const apply = (changes) => {
      for (let at = 0, place = 0; at < changes.length; at += 2) values[(place += changes[at])] = changes[at + 1];
    };
    const taus = this.run.taus.length;
    for (let score = 0; score <= this.score; score++) apply(frames[score * taus]);
    for (let tau = 1; tau <= this.tau; tau++) apply(frames[this.score * taus + tau]);
    return values;
  }

  get tauText() {
    const tau = this.run.taus[this.tau];
    return `${this.run.strict || !tau ? ">" : "≥"} ${Number(tau.toPrecision(4))}`;
  }

  get settings() {
    return dotted(`${this.run.measure} ${this.tauText}`, this.run.score && `score ${this.run.scores[this.score].text}`);
  }

  // Row 0 is all classes together, and the others are those of the table as it was written.
  figures(row) {
    this.counts ??= this.frame(this.run.counts, 3 * (this.run.rows.length + 1));
    const [tp, fp, fn] = this.counts.subarray(3 * row, 3 * row + 3);
    return {
      tp: countText(tp),
      fp: countText(fp),
      fn: countText(fn),
      precision: ratioText(tp, tp + fp),
      recall: ratioText(tp, tp + fn),
      f1: ratioText(2 * tp, 2 * tp + fp + fn),
    };
  }

  isObject(shape) {
    return shape < this.run.objects;
  }

  isError(shape) {
    return this.states[shape] > IGNORED;
  }

  // The name and the meaning of its kind of error. A baseline has none.
  cause(shape) {
    return SHARED.kinds[this.isObject(shape) ? "fn" : "fp"][this.states[shape] - IGNORED - 1] ?? [];
  }

  // Such as "fp.inside", or "" for a shape that is no error.
  kind(shape) {
    return this.isError(shape) ? `${this.isObject(shape) ? "fn" : "fp"}.${this.cause(shape)[0]}` : "";
  }

  style(shape) {
    const styles = this.isObject(shape) ? ["gone", "truth", "ignored", "missed"] : ["weak", "hit", "ignored", "alarm"];
    return styles[Math.min(this.states[shape], IGNORED + 1)];
  }

  outcome(shape) {
    const words = { truth: "object", hit: "found", missed: "missed", alarm: "false alarm", weak: "under the score" };
    return words[this.style(shape)] ?? "ignored";
  }

  // With what a gate or a comparison says of it, which holds wherever the sliders are.
  tag(shape, outcome = "", withId = true) {
    const { news, classes, label, track } = this.run;
    return [news.get(shape)?.kind.toUpperCase(), outcome, classes[label[shape]], withId && track?.[shape]].filter(Boolean).join(" ");
  }

  headline(shape, withId = false) {
    return [this.tag(shape, this.outcome(shape), withId), this.cause(shape)[0]].filter(Boolean).join(": ");
  }

  iou(shape) {
    return this.states[this.run.label.length + shape];
  }

  scoreOf(shape) {
    const score = this.run.score?.[shape - this.run.objects];
    return score === undefined ? "" : `score ${scoreText(score)}`;
  }

  fitText(thousandths) {
    return `${this.run.measure} ${(thousandths / 1000).toFixed(3)}`;
  }

  measures(shape) {
    const [iou, closest] = [this.iou(shape), this.run.closest?.[shape - this.run.objects]];
    return dotted(iou || !closest ? this.fitText(iou) : `no pair; ${this.fitText(closest)} at best`, this.scoreOf(shape));
  }

  describe(shape) {
    const { text, news } = this.run;
    return dotted(this.headline(shape, true), this.measures(shape), text && `“${text[shape]}”`, news.get(shape)?.why);
  }
}

// The shapes that the state's class, kind and cell of the confusion matrix leave.
class Filter {
  constructor(model, { class: name, kind = "", truth, predicted }) {
    const { run } = model;
    const cell = run.cells?.find((own) => own[0] === truth && own[1] === predicted)?.[2];
    const label = run.classes.indexOf(name);
    const isNews = ["changed", ...Object.keys(run.changes)].includes(kind);
    const hasKind = (shape) => {
      if (kind === "changed") return run.disputed?.has(run.ids[shape]) ?? run.news.has(shape);
      if (isNews) return run.news.get(shape)?.kind === kind;
      return kind === "errors" ? model.isError(shape) : model.kind(shape).startsWith(kind);
    };
    // What was counted at the run's own settings stays, though the score's slider may pass it.
    const isFixed = isNews || truth;
    this.picks = Boolean(kind || truth);
    this.isOn = this.picks || Boolean(name);
    this.key = JSON.stringify([name, kind, truth, predicted]);
    this.has = (shape) =>
      (isFixed || model.states[shape] !== BELOW_THE_SCORE) &&
      (!name || (label >= 0 && run.label[shape] === label)) &&
      (!truth || run.cell[shape] === cell) &&
      (!kind || hasKind(shape));
  }
}
