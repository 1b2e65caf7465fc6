// The frames around one switch or break, large. All that is done in it is one step, so Back closes it.

const [OBJECT, REGION, PREDICTION] = [0, 1, 2];

// What a scene asks of a model, for the frames of one event. Its true track and its ids are picked out.
class EventModel {
  constructor(span) {
    const { clips, ids, classes } = span.track.tracks;
    Object.assign(this, { span, clips, ids, classes });
  }

  isObject(shape) {
    return this.clips.kind[shape] !== PREDICTION;
  }

  // One of "true", "from" and "to", or "" for any other shape.
  role(shape) {
    const { clips, span } = this;
    if (clips.label[shape] !== span.track.label || clips.kind[shape] === REGION) return "";
    if (this.isObject(shape)) return clips.id[shape] === span.track.id ? "true" : "";
    return clips.id[shape] === span.id ? "to" : clips.id[shape] === span.before.id ? "from" : "";
  }

  style(shape) {
    return this.role(shape) ? `role-${this.role(shape)}` : ["other-true", "ignored", "other-id"][this.clips.kind[shape]];
  }

  tag(shape) {
    const id = this.ids[this.clips.id[shape]];
    return this.clips.kind[shape] === REGION ? "" : id === undefined ? "no id" : `${this.isObject(shape) ? "track" : "id"} ${id}`;
  }

  fate(shape) {
    const partner = this.ids[this.clips.partner[shape]];
    if (this.isObject(shape)) return partner === undefined ? "missed" : `followed by id ${partner}`;
    return partner === undefined ? "follows no true track" : `follows track ${partner}`;
  }

  describe(shape) {
    return dotted(this.classes[this.clips.label[shape]], this.tag(shape) ? `${this.tag(shape)}: ${this.fate(shape)}` : "ignored");
  }

  scene(step) {
    const { clip, track, start } = this.span;
    const moment = clip.steps[step];
    const { first, count, total, size } = track.tracks.frames.get(moment);
    const [view, [photo = null, isWhole] = []] = [clip.views[Number(moment >= start - 1)], clip.photos?.[step] ?? []];
    const shapes = Array.from({ length: count }, (_, place) => first + place);
    const name = `Frame ${track.sequence.frame(moment)}`;
    const scene = new Scene(this, { name, size, photo, crop: !isWhole && view, shapes, paths: this.clips.path.slice(first, first + count), total, view });
    const involved = ["true", "to", "from"].flatMap((role) => shapes.filter((shape) => this.role(shape) === role));
    scene.paint(new Set(involved), null, "other");
    // The true track's dashes lie on the line of the id that follows it.
    for (const shape of involved.toReversed()) scene.corners.before(scene.paths.get(shape));
    scene.look(view);
    return Object.assign(scene, { involved });
  }
}

class ClipView {
  constructor(dialog) {
    Object.assign(this, { dialog, part: (name) => dialog.querySelector(`.${name}`) });
    this.stage = new Stage(this.part("frame"), () => {});
    listenToKeys(dialog, (key, withShift) => this.press(key, withShift));
    dialog.addEventListener("close", () => dialog.open || (this.span && address.go(NO_IMAGE)));
  }

  show(tracks, state) {
    const span = tracks?.event(state);
    this.span = span?.clip && span;
    if (!this.span) {
      this.inputs = this.stage.inputs = null;
      return this.dialog.close();
    }
    if (!this.dialog.open) this.dialog.showModal();
    if (differs(this, span)) this.open(span, state.among);
    const asked = this.frames.indexOf(Number(state.step));
    this.step = asked < 0 ? span.clip.steps.indexOf(span.start) : asked;
    if (differs(this.stage, span, this.step)) this.draw(span, this.model.scene(this.step));
    this.stage.look(state.view || this.stage.scene.image.view.join("_"));
  }

  // Its neighbours are those in the list, or else those along the timelines.
  open(span, among) {
    const { track, before, clip } = span;
    const { sequence, tracks } = track;
    const inOrder = among === "switches" ? tracks.events : tracks.shown.flatMap((group) => group.tracks).flatMap(({ spans }) => spans);
    const listed = inOrder.includes(span) ? inOrder : track.spans;
    Object.assign(this, { model: new EventModel(span), frames: clip.steps.map((moment) => sequence.frame(moment)), others: listed.filter((own) => own.clip) });
    this.dialog.style.setProperty("--from", sequence.colour(track, before.id));
    this.dialog.style.setProperty("--to", sequence.colour(track, span.id));
    this.dialog.querySelector("h2").textContent = `${sequence.name}, track ${track.name}, frame ${sequence.frame(span.start)}`;
    this.part("what").textContent = `${eventText(span)}.`;
    const picture = (moment, step) => {
      const follower = track.spans.find(({ start, end }) => start <= moment && moment < end);
      const fate = !follower ? "not in the truth" : follower.id === NO_ID ? "missed" : `id ${tracks.ids[follower.id]}`;
      const remark = moment === span.start ? eventKinds(span)[0] : moment === before.end - 1 && "last hit";
      const words = [element("b", {}, dotted(String(this.frames[step]), remark)), element("span", {}, fate)];
      const button = element("button", { type: "button" }, this.model.scene(step).svg, ...words);
      button.addEventListener("click", () => this.stepTo(step));
      return button;
    };
    const hadFocus = document.activeElement?.closest(".film, .whole-track");
    this.part("film").replaceChildren(...clip.steps.map(picture));
    this.part("whole-track").replaceChildren(element("div", { class: "timeline" }, track.lane(track.start, track.end, span)));
    if (hadFocus) hadFocus.querySelector("button, [aria-current]").focus();
  }

  draw(span, scene) {
    const { model } = this;
    const { involved, image } = scene;
    this.stage.show(scene, [...new Set([...involved, ...image.shapes])]);
    [...this.part("film").children].forEach((button, step) => button.setAttribute("aria-current", step === this.step));
    this.dialog.querySelector("h3").textContent = image.name;
    const names = { true: `track ${span.track.name}`, ...(span.isSwitch && { from: `id ${model.ids[span.before.id]}` }), to: `id ${model.ids[span.id]}` };
    const item = ([role, name]) => {
      const shape = involved.find((own) => model.role(own) === role);
      return element("li", {}, swatch(`role-${role}`), `${name}: ${shape === undefined ? "not in this frame" : model.fate(shape)}`);
    };
    const others = [["other-true", "other true tracks"], ["other-id", "other ids"]].map(([style, words]) => element("li", { class: "note" }, swatch(style), words));
    this.part("involved").replaceChildren(...Object.entries(names).map(item), ...others);
    const isCut = image.shapes.length < image.total;
    this.part("partial").textContent = [
      isCut && `To stay small, this file has ${countText(image.shapes.length)} of the frame's ${counted(image.total, "shape")}, among them those nearest to the track.`,
      image.photo === null && span.track.tracks.clips.photos.length && (span.clip.photos ? "Its photo is missing or damaged." : "There was no room for its photo."),
    ].filter(Boolean).join(" ");
    tip.hide();
  }

  // A view that the reader has chosen stays, unless the track is elsewhere in that frame.
  stepTo(step) {
    const { clip, start } = this.span;
    if (!(step in clip.steps)) return;
    const isThere = String(clip.views[Number(clip.steps[step] >= start - 1)]) === String(this.stage.scene.image.view);
    address.amend({ step: String(this.frames[step]), ...(!isThere && { view: "" }) });
  }

  // Whether the key is one of ours.
  press(key, withShift = false) {
    const { others, span } = this;
    const [step, turn] = [{ ArrowLeft: -1, ArrowRight: 1 }[key], { p: -1, n: 1 }[key.toLowerCase()]];
    if (this.stage.press(key, withShift)) return true;
    if (step) this.stepTo(this.step + step);
    else if (turn) address.amend({ ...NO_IMAGE, among: address.state.among, ...eventPlace(others.at((others.indexOf(span) + turn) % others.length)) });
    else if (key === "Escape") address.go(NO_IMAGE);
    else return false;
    return true;
  }
}

const clipView = document.getElementById("clip") && new ClipView(document.getElementById("clip"));
