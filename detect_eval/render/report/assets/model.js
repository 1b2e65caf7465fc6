// One run's data at the present stops of the sliders. Python did every matching; this only looks them up.

const SHARED = JSON.parse(document.getElementById("shared").textContent);
const [BELOW_THE_SCORE, HIT, IGNORED] = [0, 1, 2];

const countText = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const iouText = (thousandths) => (thousandths / 1000).toFixed(3);

// Python rounds an exact half to even, and toFixed rounds it up. In binary, only odd sixteenths are such halves.
function ratioText(part, whole) {
  if (!whole) return "-";
  const ratio = part / whole;
  return ((ratio * 16) % 4 === 1 ? ratio - 1e-9 : ratio).toFixed(3);
}

class Model {
  constructor(data) {
    this.data = data;
    this.move(data.ownTau, data.ownScore);
  }

  move(tau, score) {
    Object.assign(this, { tau, score });
    this.counts = this.frame(this.data.counts, 3 * (this.data.classes.length + 1));
    this.states = this.frame(this.data.states, 2 * this.data.label.length);
  }

  frame(frames, size) {
    const values = new Int32Array(size);
    const apply = (changes) => {
      for (let at = 0, place = 0; at < changes.length; at += 2) values[(place += changes[at])] = changes[at + 1];
    };
    const taus = this.data.taus.length;
    for (let score = 0; score <= this.score; score++) apply(frames[score * taus]);
    for (let tau = 1; tau <= this.tau; tau++) apply(frames[this.score * taus + tau]);
    return values;
  }

  get isAtOwnSettings() {
    return this.tau === this.data.ownTau && this.score === this.data.ownScore;
  }

  // Row 0 is all classes together, and the others are those of the table as it was written.
  figures(row) {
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
    return shape < this.data.objects;
  }

  // Such as "fp.inside", or "" for a shape that is no error.
  kind(shape) {
    const side = this.isObject(shape) ? "fn" : "fp";
    const state = this.states[shape];
    return state > IGNORED ? `${side}.${SHARED.kinds[side][state - IGNORED - 1]}` : "";
  }

  style(shape) {
    const styles = this.isObject(shape) ? ["gone", "truth", "ignored", "missed"] : ["gone", "hit", "ignored", "alarm"];
    return styles[Math.min(this.states[shape], IGNORED + 1)];
  }

  news(shape) {
    return (this.isAtOwnSettings && this.data.news[shape]) || "";
  }

  headline(shape) {
    const outcome = { truth: "object", hit: "found", ignored: "ignored", missed: "missed", alarm: "false alarm" };
    const name = this.data.classes[this.data.label[shape]];
    const words = [this.news(shape).toUpperCase(), outcome[this.style(shape)], name].filter(Boolean).join(" ");
    return this.kind(shape) ? `${words}: ${this.kind(shape).slice(3)}` : words;
  }

  describe(shape) {
    const { objects, label, closest, score, text } = this.data;
    const iou = this.states[label.length + shape];
    const nearest = this.isObject(shape) ? 0 : closest[shape - objects];
    const parts = [this.headline(shape), iou || !nearest ? `IoU ${iouText(iou)}` : `no pair; IoU ${iouText(nearest)} at best`];
    if (score && !this.isObject(shape)) parts.push(`score ${Number(score[shape - objects].toPrecision(6))}`);
    if (text) parts.push(`“${text[shape]}”`);
    return parts.join(" · ");
  }
}
