// The three charts. They share one axis of steps, and are redrawn only when it or the run changes.

const MARGIN = { left: 62, right: 20, top: 6, bottom: 16 };
const KIND_COLOURS = ["#7fd8ff", "#ffc857", "#c9a0ff", "#5dffa0", "#ff9ecb", "#ffa36b"];
const COLOURS = { window: "#7fd8ff", open: "#5dffa0", shut: "#8891a5", merge: "#c9a0ff", drop: "#ffc857", fault: "#ff7070" };
const MENDING = ["restart", "resume", "heal", "restart-broker"];
const MAX_LISTED_FAULTS = 50;

/** The least of 1, 2, 5, 10, 20, … that is at least `number`. */
function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(Math.max(number, 1)));
  return [1, 2, 5, 10].find((factor) => factor * power >= number) * power;
}

function shortBytes(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${+(bytes / 1000 ** power).toFixed(1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function describe(incident) {
  const agents = agentsOf(incident);
  const words = [incident.do, agents.length ? `agent${agents.length > 1 ? "s" : ""} ${agents.join(", ")}` : ""];
  words.push(incident.one_way && "one way", incident.netem, incident.what);
  words.push(...["from", "to"].filter((end) => end in incident).map((end) => `${end} ${incident[end]}`));
  return words.filter(Boolean).join(" ");
}

class Charts {
  constructor(run, seek) {
    this.run = run;
    this.seek = seek;
    this.stale = true;
    for (const plot of document.querySelectorAll(".plot")) {
      plot.onpointerdown = plot.onpointermove = (event) => {
        if (event.buttons === 1) seek(Math.round(this.stepAt(event.clientX - plot.getBoundingClientRect().left)));
      };
    }
  }

  x(step) {
    return MARGIN.left + ((step - this.first) / (this.last - this.first)) * this.inner;
  }

  stepAt(x) {
    return this.first + ((x - MARGIN.left) / this.inner) * (this.last - this.first);
  }

  draw(step, growing) {
    const { run } = this;
    const end = growing ? Math.min(roundUp(Math.max(run.step, 50)), run.scenario.steps) : Math.max(run.step, 1);
    const span = Math.min(+byId("zoom").value || end, end);
    const first = Math.floor(Math.max(step - 1, 0) / span) * span;
    if (this.stale || first !== this.first || first + span !== this.last) {
      Object.assign(this, { first, last: first + span, stale: false });
      this.inner = byId("doubt").clientWidth - MARGIN.left - MARGIN.right;
      this.drawDoubt();
      this.drawTimeline();
      this.drawTraffic();
    }
    byId("charts").style.setProperty("--playhead", `${this.x(step)}px`);
    this.writeKeys(step);
  }

  /** Draws the axes and clips to them. `rules` pairs a share of the height with its label. */
  axes(id, rules) {
    const { pen, height } = freshContext(byId(id));
    const y = (share) => MARGIN.top + (1 - share) * (height - MARGIN.top - MARGIN.bottom);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    for (const [share, label] of rules) {
      Object.assign(pen, { fillStyle: "#2a3040" }).fillRect(MARGIN.left, y(share), this.inner, 1);
      Object.assign(pen, { fillStyle: "#a3abbd" }).fillText(label, MARGIN.left - 6, y(share));
    }
    pen.textAlign = "center";
    const gap = roundUp(((this.last - this.first) * 70) / this.inner);
    for (let step = Math.ceil(this.first / gap) * gap; step <= this.last; step += gap) {
      pen.fillText(whole(step), this.x(step), height - 6);
    }
    pen.rect(MARGIN.left - 3, 0, this.inner + 6, height);
    pen.clip();
    return { pen, y };
  }

  /** Calls `visit(x, after, upTo)` for each column of pixels that holds the steps in (after, upTo]. */
  eachColumn(visit) {
    const end = Math.min(this.last, this.run.step);
    const gap = Math.max(Math.floor((this.last - this.first) / this.inner), 1);
    for (let after = this.first; after < end; after += gap) {
      const upTo = Math.min(after + gap, end);
      visit(this.x(upTo), after, upTo);
    }
  }

  drawDoubt() {
    const { run } = this;
    const { pen, y } = this.axes("doubt", [0, 0.5, 1].map((share) => [share, run.isSurvey ? `${share * 100}%` : share]));
    for (const agent of run.agents) {
      pen.beginPath();
      for (const { step, doubt } of run.frames) {
        if (doubt[agent] >= 0) pen.lineTo(this.x(step), y(doubt[agent] / 1000));
      }
      Object.assign(pen, { strokeStyle: agentColour(agent), lineWidth: run.agents.length > CROWD ? 0.6 : 1.4 }).stroke();
    }
    const entries = [keyEntry("—", agentColour(0), "each agent")];
    if (run.isGated || run.ratios.size) {
      const threshold = run.scenario["search.threshold"];
      pen.fillStyle = "#fff";
      for (let x = 0; x < this.inner; x += 9) pen.fillRect(MARGIN.left + x, y(threshold), 5, 1);
      for (const [step, ratio] of run.ratios) {
        if (step >= this.first && step <= this.last) pen.fillRect(this.x(step) - 1.5, y(ratio) - 1.5, 3, 3);
      }
      entries.push(keyEntry("▪", "#fff", "mean at a contact"), keyEntry("╌", "#fff", `threshold ${threshold}`));
    }
    byId("doubt-heading").textContent = run.isSurvey ? "Cells with no label" : "Entropy ratio";
    byId("doubt-key").replaceChildren(...entries);
  }

  drawTimeline() {
    const { run } = this;
    const lanes = [
      ["windows", (label) => COLOURS[label], "opened"],
      ["on air", () => COLOURS.window, "sent"],
      ["gate", (label) => COLOURS[label], "gate"],
      ["merges", () => COLOURS.merge, "merged"],
      ["drops", () => COLOURS.drop, "dropped"],
      ["faults"],
    ].filter(([, , what]) => !["gate", "merged"].includes(what) || run.tallies.has(what));
    const middle = (lane) => 1 - (lane + 0.5) / lanes.length;
    const { pen, y } = this.axes("timeline", lanes.map(([name], lane) => [middle(lane), name]));
    lanes.forEach(([, colourOf, what], lane) => {
      for (const [label, tally] of run.counted(what)) {
        pen.fillStyle = colourOf(label);
        this.eachColumn((x, after, upTo) => {
          if (tally.upTo(upTo) > tally.upTo(after)) pen.fillRect(x - 1, y(middle(lane)) - 4, 2, 9);
        });
      }
    });
    for (const incident of run.incidents) {
      pen.fillStyle = MENDING.includes(incident.do) ? COLOURS.open : COLOURS.fault;
      circle(pen, this.x(incident.at), y(middle(lanes.length - 1)), 4);
      pen.fill();
    }
  }

  drawTraffic() {
    const kinds = this.run.counted("sent");
    const most = Math.max(this.run.total("sent", this.last), 10);
    const tick = roundUp(most / 4);
    const top = Math.ceil(most / tick) * tick;
    const rules = Array.from({ length: top / tick + 1 }, (_, rule) => [(rule * tick) / top, shortBytes(rule * tick)]);
    const { pen, y } = this.axes("traffic", rules);
    // The kinds are stacked, so each is drawn over the sum of itself and those before it.
    for (let kind = kinds.length - 1; kind >= 0; kind--) {
      const level = (step) => y(kinds.slice(0, kind + 1).reduce((sum, [, tally]) => sum + tally.upTo(step), 0) / top);
      pen.beginPath();
      pen.moveTo(this.x(this.first), y(0));
      pen.lineTo(this.x(this.first), level(this.first));
      this.eachColumn((x, after, upTo) => {
        pen.lineTo(x, level(after));
        pen.lineTo(x, level(upTo));
      });
      pen.lineTo(this.x(Math.min(this.last, this.run.step)), y(0));
      Object.assign(pen, { fillStyle: KIND_COLOURS[kind % KIND_COLOURS.length] }).fill();
    }
  }

  writeKeys(step) {
    const { run } = this;
    const entries = (what, colourOf, name) =>
      run.counted(what).map(([label, tally], place) => keyEntry("■", colourOf(label, place), name(label), tally.upTo(step)));
    byId("bytes").textContent = whole(run.total("sent", step));
    byId("bytes-key").replaceChildren(
      ...entries("sent", (_, place) => KIND_COLOURS[place % KIND_COLOURS.length], (kind) => kind),
    );
    byId("timeline-key").replaceChildren(
      keyEntry("■", COLOURS.window, "windows", run.total("opened", step)),
      ...entries("gate", (label) => COLOURS[label], (label) => `${label} gates`),
      ...entries("merged", () => COLOURS.merge, () => "merges"),
      ...entries("dropped", () => COLOURS.drop, (cause) => `dropped (${cause})`),
    );
    if (this.listed !== run.incidents.length) {
      this.listed = run.incidents.length;
      const link = (incident) =>
        element("button", { onclick: () => this.seek(incident.at) }, `${whole(incident.at)}: ${describe(incident)}`);
      byId("faults").replaceChildren(...run.incidents.slice(-MAX_LISTED_FAULTS).map(link));
    }
  }
}
