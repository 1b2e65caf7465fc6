// What a run lost, won or newly got wrong, each close up, beside the same place in the baseline or the reference.

// Python has a gate's changes. Those of a comparison are the objects that only one of two runs finds.
function setAgainstReference(runs, reference) {
  const finders = (id) => runs.filter((run) => run.finds(id)).length;
  const disputed = new Set(reference.ids.filter((id) => finders(id) % runs.length));
  for (const run of runs) {
    const differing = run.images.flatMap(({ shapes }) => shapes).filter((shape) => disputed.has(run.ids[shape]));
    const only = (one, other) => differing.filter((shape) => one.finds(run.ids[shape]) && !other.finds(run.ids[shape]));
    const alone = (shape) => (runs.length > 2 && finders(run.ids[shape]) === 1 ? "no other run finds it" : "");
    const changes = { lost: only(reference, run).map((shape) => [shape, ""]), won: only(run, reference).map((shape) => [shape, alone(shape)]) };
    run.setAgainst(run === reference ? null : reference, changes);
    run.disputed = disputed;
  }
}

class ChangeList {
  constructor(list, run) {
    const { list: name, news, total, step } = list.dataset;
    const [changes, before, pairs] = [run.changes[news], run.before, new Map()];
    list.places = changes.map(([shape]) => placeOf(run, shape, name));
    this.paging = new Paging(list, `more ${name}`, Number(step));
    this.draw = (change, place) => pairs.get(place) ?? pairs.set(place, pair(before, run, ...change, list.places[place])).get(place);
    this.changes = changes;
    const note = list.parentElement.querySelector(".left-out");
    note.hidden = changes.length === Number(total);
    note.querySelector("span").textContent = countText(total - changes.length);
  }

  show() {
    if (differs(this, this.paging.most)) this.paging.show(this.changes, this.draw);
  }
}

function pair(before, run, shape, why, place) {
  const image = run.imageOf(shape);
  const [earlier, later] = [before, run].map((own) => new Scene(own.own, own.images[image.place]));
  const [box, was] = [later.boxes.get(shape), before.objectOf.get(run.ids[shape])];
  const side = (scene, own, name) => {
    const words = [element("b", {}, name), ...(own === undefined ? ["no false alarm"] : fate(scene, box, own))];
    return element("span", {}, scene.closeUp(box, own).svg, ...words.map((word) => element("span", { class: "note" }, word)));
  };
  const names = run.baseline ? ["before", "after"] : [before.name, run.name];
  // The gate has its own reasons for an object.
  const [loser, own] = run.own.isError(shape) ? [run, shape] : [before, was];
  const meaning = (was === undefined || !run.baseline) && loser.own.cause(own)[1];
  const reason = meaning && `${was === undefined ? "wrong" : `missed by ${loser.name}`}, as it ${meaning}`;
  const caption = [element("b", {}, image.name), element("span", { class: "why" }, dotted(run.classes[run.label[shape]], reason, why))];
  const button = opener(place, side(earlier, was, names[0]), side(later, shape, names[1]));
  return element("figure", { class: "pair" }, button, element("figcaption", {}, ...caption));
}

// A shape's outcome and measures. An object has the score of the prediction that finds it, or that would but for the cut.
function fate(scene, box, shape) {
  const { model } = scene;
  if (!model.isObject(shape)) return [model.outcome(shape), ...model.measures(shape).split(" · ")];
  const isFound = model.style(shape) === "truth";
  const finds = (other) => (isFound ? model.style(other) === "hit" && model.iou(other) === model.iou(shape) : model.style(other) === "weak");
  const finder = [...scene.around(box, shape)].find(finds);
  const isWeak = !isFound && finder !== undefined;
  const fit = !isWeak && model.iou(shape) > 0 && model.fitText(model.iou(shape));
  return [isFound ? "found" : isWeak ? "under the cut" : model.outcome(shape), fit, model.scoreOf(finder)].filter(Boolean);
}
