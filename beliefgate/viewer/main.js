// The player: which step is shown, and how that moves.

const MILESTONES = { found_step: "found", team_knows_step: "team knows", finish_step: "all labelled" };

const lines = (table) =>
  Object.entries(table)
    .filter(([, value]) => value !== null)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}`)
    .join("\n");

class Player {
  constructor(run, socket) {
    Object.assign(this, { run, isLive: Boolean(socket), playing: Boolean(socket) });
    this.position = Number(/^#step=(\d+)$/.exec(location.hash)?.[1] ?? 1);
    this.maps = new Maps(run);
    this.charts = new Charts(run, (step) => this.seek(step));
    this.controls = socket && new Controls(run, this.maps.cards, socket);
    byId("play").onclick = () => this.toggle();
    byId("scrubber").oninput = (event) => this.seek(Number(event.target.value));
    byId("zoom").onchange = window.onresize = () => this.refresh();
    document.onkeydown = (event) => {
      const usesKey = event.key === " " ? "input, select, button, summary" : "input, select";
      if (event.target !== byId("scrubber") && event.target.matches(usesKey)) return;
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (move) this.seek(Math.floor(this.position) + move);
      else if (event.key === " ") this.toggle();
      else return;
      event.preventDefault();
    };
    this.introduce();
  }

  introduce() {
    const { scenario, shape, title, isSurvey } = this.run;
    const facts = isSurvey ? ["survey"] : [scenario["search.policy"]];
    facts.push(`${scenario.agents} agent${scenario.agents > 1 ? "s" : ""}`, shape.join("×"), `seed ${scenario.seed}`);
    byId("facts").textContent = [...facts, scenario["link.radio"], scenario["link.netem"]].filter(Boolean).join(" · ");
    byId("title").textContent = title;
    byId("scenario").textContent = lines(scenario);
    document.title = `${title} · beliefgate`;
  }

  /** Takes in whatever the run has gained. */
  refresh() {
    const { summary, step } = this.run;
    if (this.isLive && this.playing) this.position = step;
    this.charts.stale = true;
    this.maps.drawKey();
    this.controls?.update(this.isLive);
    byId("scrubber").max = Math.max(step, 1);
    byId("speed").hidden = this.isLive;
    byId("steps").textContent = whole(this.isLive ? this.run.scenario.steps : step);
    byId("result").hidden = !("steps" in summary);
    byId("summary").textContent = lines(summary);
    const reached = Object.entries(MILESTONES).filter(([key]) => summary[key]);
    // A button goes to the first frame that shows what it names.
    const shownAt = (step) => this.run.frames.find((frame) => frame.step >= step)?.step ?? step;
    const link = ([key, name]) =>
      element("button", { onclick: () => this.seek(shownAt(summary[key])) }, `${name} at ${whole(summary[key])}`);
    byId("marks").replaceChildren(...reached.map(link));
    this.draw();
  }

  draw() {
    const step = Math.min(Math.max(Math.floor(this.position), 1), this.run.step);
    byId("step").textContent = whole(step);
    byId("scrubber").value = step;
    byId("play").textContent = (this.isLive ? ["Follow", "Freeze"] : ["Play", "Pause"])[Number(this.playing)];
    this.maps.draw(step);
    this.charts.draw(step, this.isLive);
  }

  seek(step) {
    Object.assign(this, { playing: false, position: Math.min(Math.max(step, 1), this.run.step) });
    this.draw();
  }

  toggle() {
    this.playing = !this.playing;
    cancelAnimationFrame(this.animation);
    if (this.playing && !this.isLive) {
      if (this.position >= this.run.step) this.position = 1;
      this.animation = requestAnimationFrame((now) => this.advance(now, now));
    }
    this.refresh();
  }

  advance(before, now) {
    if (!this.playing) return;
    const shown = Math.floor(this.position);
    this.position = Math.min(this.position + (byId("speed").value * (now - before)) / 1000, this.run.step);
    this.playing = this.position < this.run.step;
    if (Math.floor(this.position) !== shown || !this.playing) this.draw();
    this.animation = requestAnimationFrame((later) => this.advance(now, later));
  }

  /** A live page that has lost its run is a replay of what it saw. */
  end() {
    Object.assign(this, { isLive: false, playing: false });
    this.refresh();
  }
}

let player;

async function take(blob, socket) {
  const news = await decode(blob);
  player ??= new Player(new Run(news.setting), socket);
  player.run.add(news);
  player.refresh();
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/feed${location.search}`);
  let taken = Promise.resolve(); // decoding takes time, and messages must be taken in order
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") notify(data);
    else taken = taken.then(() => take(data, socket));
  };
  socket.onclose = async () => {
    await taken;
    player?.end();
    notify(player?.run.summary.steps ? "The run is over. This page is now its replay." : "The run cannot be reached.");
  };
}

const embedded = byId("message").textContent;
if (embedded) {
  const text = atob(embedded);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  await take(new Blob([bytes]));
} else {
  connect();
}
