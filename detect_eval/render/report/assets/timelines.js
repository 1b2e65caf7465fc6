// Each true track as a row of spans, coloured by the id that follows it, and the list of its switches and breaks.

const NO_ID = -1;
// All are light, for black labels on them and for lines on a dark frame.
const ID_COLOURS = ["#8ecdf5", "#f5b14c", "#5fd3ae", "#eea3d0", "#f0e45a", "#b4a7f5", "#ff9478", "#b5dc7a", "#6fdde3", "#d9bf9c"];
const ROWS_AT_FIRST = 150;
const SEQUENCES_AT_A_TIME = 12;
const EVENTS_AT_A_TIME = 100;

const byText = new Intl.Collator("en", { numeric: true }).compare;
const TRACK_ORDERS = {
  breaks: (one, other) => other.breaks - one.breaks,
  missed: (one, other) => other.missed - one.missed,
  start: (one, other) => one.start - other.start,
  id: (one, other) => byText(one.name, other.name),
};

// Time is in moments, which count the frames of all sequences.
class Sequence {
  tracks = [];

  constructor(data, start) {
    Object.assign(this, data, { start, end: start + data.length });
  }

  frame(moment) {
    return this.frames[moment - this.start] ?? this.frames[0] + moment - this.start;
  }

  // An id has one colour, never that of an id next to it, and if possible that of no other on its tracks.
  colour(track, id) {
    if (!this.colours) {
      const [beside, along] = [new Map(), new Map()];
      const link = (all, key, others) => (all.get(key) ?? all.set(key, []).get(key)).push(...others);
      for (const { label, spans } of this.tracks) {
        const keys = spans.filter((span) => span.id !== NO_ID).map((span) => `${label} ${span.id}`);
        keys.forEach((key, place) => {
          link(beside, key, keys.slice(Math.max(place - 1, 0), place + 2));
          link(along, key, keys.slice(Math.max(place - 8, 0), place + 9));
        });
      }
      this.colours = new Map();
      const usual = [...ID_COLOURS.keys()];
      for (const key of beside.keys()) {
        const [taken, near] = [beside, along].map((all) => new Set(all.get(key).map((other) => this.colours.get(other))));
        const offered = usual.map((place) => (place + this.colours.size) % usual.length);
        let colour = offered.find((own) => !near.has(own)) ?? offered.find((own) => !taken.has(own)) ?? usual.length;
        while (taken.has(colour)) colour++;
        this.colours.set(key, colour);
      }
    }
    const colour = this.colours.get(`${track.label} ${id}`);
    return ID_COLOURS[colour] ?? `hsl(${(colour * 137.5) % 360} 60% 80%)`;
  }
}

class Track {
  spans = [];
  switches = 0;
  breaks = 0;
  missed = 0;
  boxes = 0;

  constructor(tracks, [sequence, label, id, numbers]) {
    Object.assign(this, { tracks, sequence: tracks.sequences[sequence], label, id });
    for (let at = 0, end = 0, before; at < numbers.length; at += 4) {
      const [gap, length, id, events] = numbers.slice(at, at + 4);
      const span = { track: this, start: end + gap, end: (end += gap + length), id, before, isSwitch: events & 1, isBreak: events >> 1 };
      this.spans.push(span);
      this.switches += span.isSwitch;
      this.breaks += span.isBreak;
      this.boxes += length;
      if (id === NO_ID) this.missed += length;
      else before = span;
    }
    Object.assign(this, { start: this.spans[0].start, end: this.spans.at(-1).end });
    this.sequence.tracks.push(this);
  }

  get name() {
    return [this.tracks.hasClasses && this.tracks.classes[this.label], this.tracks.ids[this.id]].filter(Boolean).join(" ");
  }

  // What the address calls it. Each class may have ids of its own.
  get key() {
    return `${this.sequence.name}/${this.name}`;
  }

  get tally() {
    const switches = this.switches && `${countText(this.switches)} switch${this.switches === 1 ? "" : "es"}`;
    return dotted(switches, this.breaks && counted(this.breaks, "break"), `${countText(this.boxes - this.missed)} of ${countText(this.boxes)} found`);
  }

  // One stop of Tab, within which the arrow keys move.
  lane(from, to, current = null) {
    const { sequence, tracks } = this;
    const part = ({ start, end }, kind, words, tag = "span", style = "") => {
      const [first, last] = [sequence.frame(start), sequence.frame(end - 1)];
      const title = `${first === last ? `Frame ${first}` : `Frames ${first} to ${last}`}: ${words}`;
      style += `left: ${(100 * (start - from)) / (to - from)}%; width: ${(100 * (end - start)) / (to - from)}%`;
      return element(tag, { class: `span ${kind}`, style, title, "aria-label": title, tabindex: -1, ...(tag === "span" && { role: "img" }) });
    };
    // One label serves the spans of an id that lie close together, as each alone may have no room.
    const reach = new Map();
    let first;
    for (const span of this.spans.filter(({ id }) => id !== NO_ID)) {
      if (span.id !== first?.id || span.start - span.before.end > (to - from) / 200) first = span;
      reach.set(first, span.end);
    }
    const parts = this.spans.flatMap((span, place) => {
      const end = this.spans[place - 1]?.end ?? span.start;
      const gap = end < span.start ? [part({ start: end, end: span.start }, "absent", "not in the truth")] : [];
      if (span.id === NO_ID) return [...gap, part(span, "lost", "missed")];
      const words = [`id ${tracks.ids[span.id]}`, isEvent(span) && eventText(span)].filter(Boolean).join(". ");
      const own = part(span, "", words, span.clip ? "a" : "span", `--id: ${sequence.colour(this, span.id)}; `);
      if (reach.has(span)) {
        const style = `width: ${(100 * (reach.get(span) - span.start)) / (span.end - span.start)}%`;
        own.append(element("b", { style }, element("span", {}, tracks.ids[span.id])));
      }
      own.append(...eventKinds(span).map((kind) => element("i", { class: kind })));
      if (span.clip) own.href = eventAddress(span);
      else own.classList.toggle("no-clip", Boolean(tracks.clips));
      if (span === current) own.setAttribute("aria-current", true);
      return [...gap, own];
    });
    (parts.find((own) => own.matches("[aria-current]")) ?? parts.find((own) => own.href) ?? parts[0]).tabIndex = 0;
    return element("div", { class: "lane", role: "group", "aria-label": `True track ${this.name}` }, ...parts);
  }
}

const isEvent = (span) => span.isSwitch || span.isBreak;
const eventKinds = (span) => [span.isSwitch && "switch", span.isBreak && "break"].filter(Boolean);
const eventPlace = ({ track, start }) => ({ run: track.tracks.name, track: track.key, frame: String(track.sequence.frame(start)) });
const eventAddress = (span, among = "") => address.fragment({ ...eventPlace(span), among });

function eventText(span) {
  const { tracks, sequence } = span.track;
  const ids = span.isSwitch ? `from id ${tracks.ids[span.before.id]} to id ${tracks.ids[span.id]}` : `of id ${tracks.ids[span.id]}`;
  return `A ${eventKinds(span).join(" and a ")} ${ids}, after the last hit in frame ${sequence.frame(span.before.end - 1)}`;
}

class Tracks {
  constructor(name, part, data) {
    Object.assign(this, data, { name, hasClasses: new Set(data.tracks.map(([, label]) => label)).size > 1 });
    let start = 0;
    this.sequences = data.sequences.map((own) => new Sequence(own, (start += own.length) - own.length));
    this.tracks = data.tracks.map((own) => new Track(this, own));
    const { clips } = data;
    clips?.at.forEach((at, place) => {
      const span = this.tracks[clips.track[place]].spans.find(({ start }) => start === at);
      span.clip = { steps: clips.steps[place], views: clips.views[place], photos: clips.photos[place] };
    });
    this.frames = new Map(clips?.frames.map(([moment, first, count, total, ...size]) => [moment, { first, count, total, size }]));
    [this.timelines, this.list] = ["timelines", "switches"].map((own) => part.querySelector(`[data-section=${own}]`));
    this.groups = new Paging(this.timelines.querySelector(".sequences"), "sequences", SEQUENCES_AT_A_TIME);
    this.rows = new Paging(this.list.querySelector("tbody"), "more events", EVENTS_AT_A_TIME, this.list.querySelector(".more"));
  }

  // The switch or break of the address: that in its frame, or else the track's first. The class may be left out.
  event({ track: key, frame }) {
    const called = key ? this.tracks.filter((own) => [own.key, `${own.sequence.name}/${this.ids[own.id]}`].includes(key)) : [];
    return called.flatMap(({ spans }) => spans).find((span) => isEvent(span) && (!frame || eventPlace(span).frame === frame));
  }

  show(state) {
    const id = (state.id ?? "").trim().replace(/^#(?=\d)/, "");
    if (differs(this, state.sequence, id, state.tracks, state.time)) this.choose(state, id);
    this.groups.show(this.shown, (group) => (group.part ??= this.group(group, state.time === "own")));
    for (const { paging, tracks, draw } of this.shown.slice(0, this.groups.most)) if (differs(paging, paging.most)) paging.show(tracks, draw);
    if (!differs(this.list, this.shown, state.events, this.rows.most)) return;
    const isListed = (span) => (state.events ? eventKinds(span).includes(state.events) : isEvent(span));
    this.events = this.shown.flatMap(({ tracks }) => tracks.flatMap(({ spans }) => spans.filter(isListed))).sort((one, other) => one.start - other.start);
    this.rows.show(this.events, (span) => (span.row ??= this.row(span)));
    const which = state.sequence || id ? ", of the tracks that are chosen under Timelines" : "";
    const count = `${countText(this.rows.list.children.length)} of ${countText(this.events.length)}, in order of time`;
    this.list.querySelector(".matching").textContent = `${this.events.length ? count : "None"}${which}.`;
  }

  choose(state, id) {
    const has = (track) => !id || [track, ...track.spans].some((own) => this.ids[own.id] === id);
    const order = Object.hasOwn(TRACK_ORDERS, state.tracks) ? TRACK_ORDERS[state.tracks] : () => 0;
    const worst = (one, other) => other.switches - one.switches || other.breaks - one.breaks || other.missed - one.missed;
    const first = ["start", "id"].includes(state.tracks) ? () => 0 : (one, other) => order(one, other) || worst(one, other);
    this.shown = this.sequences
      .filter(({ name }) => !state.sequence || name === state.sequence)
      .map((sequence) => ({ sequence, tracks: sequence.tracks.filter(has).sort(order) }))
      .filter(({ tracks }) => tracks.length)
      .sort((one, other) => first(one.tracks[0], other.tracks[0]));
    this.timelines.querySelector(".matching").textContent = this.shown.length ? "" : "No true track in this file matches.";
  }

  group(group, inOwnTime) {
    const { sequence, tracks } = group;
    const [list, rows] = [element("div"), new Map()];
    const ticks = inOwnTime ? [] : [...new Set([0, 1, 2, 3, 4].map((step) => Math.round((step * (sequence.length - 1)) / 4)))];
    const tick = (place) => element("span", { style: `--at: ${(place + 0.5) / sequence.length}` }, sequence.frame(sequence.start + place));
    const part = element(
      "div",
      { class: "sequence" },
      element("h3", {}, sequence.name, " ", element("span", { class: "note" }, dotted(counted(tracks.length, "true track"), counted(sequence.length, "frame")))),
      element("div", { class: "timeline axis note", "aria-hidden": true }, element("span", {}, "track"), element("div", {}, ...ticks.map(tick))),
      list,
      element("button", { type: "button", class: "more screen-only" }, "Show more tracks"),
    );
    const row = (track) => {
      const { start, end } = inOwnTime ? track : sequence;
      return element("div", { class: "timeline" }, element("b", { title: track.name }, track.name), track.lane(start, end), element("span", { class: "note" }, track.tally));
    };
    const areFew = this.shown.reduce((sum, own) => sum + own.tracks.length, 0) <= ROWS_AT_FIRST;
    const step = areFew ? ROWS_AT_FIRST : Math.max(Math.floor(ROWS_AT_FIRST / 2 / this.shown.length), 6);
    group.paging = new Paging(list, `tracks of ${sequence.name}`, step);
    group.draw = (track) => rows.get(track) ?? rows.set(track, row(track)).get(track);
    return part;
  }

  row(span) {
    const { track, before } = span;
    const { frame } = eventPlace(span);
    const link = span.clip ? element("a", { href: eventAddress(span, "switches") }, eventKinds(span).join(", ")) : eventKinds(span).join(", ");
    const [text, number] = [{ class: "text" }, {}].map((style) => (content) => element("td", style, content));
    const ends = [this.ids[before.id], this.ids[span.id], track.sequence.frame(before.end - 1)];
    return element("tr", {}, text(track.sequence.name), number(frame), text(link), text(track.name), ...ends.map(number));
  }
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!target.matches?.(".timeline .span") || event.ctrlKey || event.metaKey || event.altKey) return;
  const [lane, row] = [target.parentElement, target.closest(".timeline")];
  const stop = (other) => other?.querySelector("[tabindex='0']");
  const along = { ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling, Home: lane.firstChild, End: lane.lastChild };
  const moves = { ...along, ArrowUp: stop(row.previousSibling), ArrowDown: stop(row.nextSibling) };
  if (!(key in moves)) return;
  event.preventDefault();
  if (along[key]) [target.tabIndex, along[key].tabIndex] = [-1, 0];
  moves[key]?.focus();
});
// A title shows only under a mouse. The tip waits for the page to scroll to the focus.
document.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".timeline .span")) return;
  requestAnimationFrame(() => {
    const { x, y } = target.getBoundingClientRect();
    const lacking = target.matches(".no-clip:has(i)") ? ". This file has no room for its frames." : "";
    if (target === document.activeElement) tip.show(target.title + lacking, { target, clientX: x, clientY: y });
  });
});
document.addEventListener("focusout", ({ target }) => target.matches(".span") && tip.hide());
for (const moving of ["wheel", "touchmove"]) document.addEventListener(moving, () => tip.hide(), { passive: true });
