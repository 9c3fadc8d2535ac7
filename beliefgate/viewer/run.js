// What is known of the run, built from the messages of feed.py. It touches nothing on the page.

/** How many items of a sorted list are at most `step`. */
function countUpTo(items, step, stepOf = (item) => item) {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (stepOf(items[middle]) <= step) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Amounts that come at steps, as running totals. They nearly always come in order. */
class Tally {
  steps = [];
  totals = [];

  add(step, amount) {
    let place = countUpTo(this.steps, step) - 1;
    if (this.steps[place] !== step) {
      place += 1;
      this.steps.splice(place, 0, step);
      this.totals.splice(place, 0, this.totals[place - 1] ?? 0);
    }
    for (; place < this.totals.length; place++) this.totals[place] += amount;
  }

  upTo(step) {
    return this.totals[countUpTo(this.steps, step) - 1] ?? 0;
  }
}

function replaceFrom(list, start, items) {
  list.length = start;
  for (const item of items) list.push(item);
}

async function decode(blob) {
  const buffer = await new Response(blob.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const length = new DataView(buffer).getUint32(0);
  const news = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return { ...news, levels: new Uint8Array(buffer, 4 + length) };
}

const STATE_AFTER = new Map(
  Object.entries({ kill: "dead", death: "dead", pause: "paused", restart: "", resume: "" }),
);

class Run {
  step = 0;
  summary = {};
  frames = [];
  incidents = [];
  /** By what happened, and then by kind or cause. */
  tallies = new Map();
  /** The ratio that the gate heard, by step. */
  ratios = new Map();

  constructor(setting) {
    Object.assign(this, setting);
    this.agents = Array.from({ length: this.scenario.agents }, (_, agent) => agent);
    this.isSurvey = this.scenario.mission === "survey";
    this.frameShape = this.shape.map((side) => Math.ceil(side / this.block));
    this.trail = { steps: [], target: [], cells: this.agents.map(() => []), scores: this.agents.map(() => []) };
  }

  add(news) {
    this.step = news.step;
    this.summary = news.summary;
    const kept = countUpTo(this.trail.steps, news.trail.since);
    for (const name of ["steps", "target"]) replaceFrom(this.trail[name], kept, news.trail[name]);
    for (const name of ["cells", "scores"]) {
      for (const agent of this.agents) replaceFrom(this.trail[name][agent], kept, news.trail[name][agent]);
    }
    for (const row of news.counts) this.count(...row);
    for (const [step, ratio] of news.ratios) this.ratios.set(step, ratio);
    replaceFrom(this.incidents, this.incidents.length, news.incidents);
    const size = this.agents.length * this.frameShape[0] * this.frameShape[1];
    const frames = news.frames.map(([step, doubt], place) => ({
      step,
      doubt,
      levels: news.levels.subarray(place * size, (place + 1) * size),
    }));
    replaceFrom(this.frames, news.firstFrame, frames);
  }

  count(what, label, step, amount) {
    if (!this.tallies.has(what)) this.tallies.set(what, new Map());
    const labels = this.tallies.get(what);
    if (!labels.has(label)) labels.set(label, new Tally());
    labels.get(label).add(step, amount);
  }

  /** Pairs of a label and its tally. */
  counted(what) {
    return [...(this.tallies.get(what) ?? [])];
  }

  total(what, step) {
    return this.counted(what).reduce((sum, [, tally]) => sum + tally.upTo(step), 0);
  }

  /** The latest frame by that step; before the first there is only the first to show. */
  frameAt(step) {
    return this.frames[Math.max(countUpTo(this.frames, step, (frame) => frame.step) - 1, 0)];
  }

  /** The faults so far. A live one is dated to the next step, but shows at once. */
  incidentsBy(step) {
    return this.incidents.filter((incident) => incident.at <= step || step === this.step);
  }

  /** For each agent "dead", "paused", "cut off" or nothing. */
  statesAt(step) {
    const states = this.agents.map(() => "");
    const cut = new Set();
    for (const incident of this.incidentsBy(step)) {
      if (incident.do === "heal") cut.clear();
      for (const agent of agentsOf(incident)) {
        if (incident.do === "partition") cut.add(agent);
        states[agent] = STATE_AFTER.get(incident.do) ?? states[agent];
      }
    }
    return states.map((state, agent) => state || (cut.has(agent) ? "cut off" : ""));
  }

  /** The team's impairments now. */
  netem() {
    const isTeams = (incident) => incident.do === "netem" && !("from" in incident) && !("to" in incident);
    return this.incidents.findLast(isTeams)?.netem ?? this.scenario["link.netem"];
  }
}

function agentsOf(incident) {
  return incident.agents ?? (Number.isInteger(incident.agent) ? [incident.agent] : []);
}
