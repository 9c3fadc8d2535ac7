// Each agent's map, and the helpers that the rest of the page shares. Text goes in only as text nodes.

const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** One entry of a key: a coloured sign, its meaning, and perhaps a number. */
function keyEntry(sign, colour, meaning, number) {
  const mark = element("i", {}, sign);
  mark.style.color = colour;
  const entry = element("span", {}, mark, meaning);
  if (number !== undefined) entry.append(" ", element("b", {}, whole(number)));
  return entry;
}

/** Clears a canvas, and returns its context in CSS pixels at the screen's own resolution. */
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

function circle(pen, x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

const agentColour = (agent) => `hsl(${(195 + agent * 137.5) % 360} 90% 74%)`;
const TARGET_COLOUR = "#5dffa0";
const PATH_COLOUR = "#bfeaff";
const WALL_RGB = [107, 116, 136];
const HEAT_RGB = [[4, 4, 12], [48, 16, 92], [128, 32, 110], [208, 68, 70], [250, 148, 24], [252, 250, 170]];
const LABELS = [["unlabelled", [78, 86, 106]], ["reject", [22, 62, 140]], ["keep", [255, 200, 87]]];
const BITS_BELOW_FLAT = 8; // black is this many halvings below a flat belief
const RECENT_POINTS = 300;
const CROWD = 8;

function heat(share) {
  const place = Math.min(Math.max(share, 0), 1) * (HEAT_RGB.length - 1);
  const below = Math.min(Math.floor(place), HEAT_RGB.length - 2);
  return HEAT_RGB[below].map((low, channel) => low + (HEAT_RGB[below + 1][channel] - low) * (place - below));
}

/** Opaque pixels, each as one number. */
function pixelsOf(colours) {
  return new Uint32Array(new Uint8ClampedArray(colours.flatMap((rgb) => [...rgb, 255])).buffer);
}

function paint(canvas, pixels, cols) {
  canvas.width = cols;
  canvas.height = pixels.length / cols;
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), cols), 0, 0);
  return canvas;
}

class Maps {
  constructor(run) {
    this.run = run;
    this.darkBits = Math.log2(run.shape[0] * run.shape[1]) + BITS_BELOW_FLAT;
    const colourOf = run.isSurvey
      ? (level) => (LABELS[level] ?? LABELS[0])[1]
      : (level) => heat(1 - (255 - level) / run.levelsPerBit / this.darkBits);
    this.palette = pixelsOf(Array.from({ length: 256 }, (_, level) => colourOf(level)));
    this.isCrowd = run.agents.length > CROWD;
    this.cards = run.agents.map((agent) => this.makeCard(agent));
    const holder = byId("agents");
    holder.append(...this.cards.map((card) => card.box));
    holder.classList.toggle("crowd", this.isCrowd);
    document.querySelector("main").classList.toggle("beside", run.agents.length !== 3);
  }

  makeCard(agent) {
    const name = element("b", {}, `agent ${agent}`);
    name.style.color = agentColour(agent);
    const card = {
      state: element("span", { className: "state" }),
      button: element("button", { hidden: true }),
      canvas: element("canvas", { role: "img", ariaLabel: `The map of agent ${agent}` }),
      figures: element("div", { className: "figures" }),
      picture: element("canvas"),
    };
    const [rows, cols] = this.run.shape;
    card.canvas.style.aspectRatio = Math.min(Math.max(cols / rows, 0.25), 8);
    card.canvas.style.maxHeight = this.run.agents.length === 1 ? "70vh" : "max(200px, 33vh)";
    const head = element("div", { className: "row" }, name, card.state, card.button);
    card.box = element("div", { className: "agent", id: `agent-${agent}` }, head, card.canvas, card.figures);
    return card;
  }

  drawKey() {
    const entries = [keyEntry("●", PATH_COLOUR, this.run.isSurvey ? "agent" : "agent and its path")];
    if (this.run.isSurvey) {
      entries.push(...LABELS.map(([name, rgb]) => keyEntry("■", `rgb(${rgb})`, name)));
    } else {
      const ramp = paint(element("canvas"), pixelsOf(HEAT_RGB), HEAT_RGB.length);
      entries.unshift(element("span", {}, (2 ** -this.darkBits).toExponential(0), ramp, "1 (log scale)"));
      if (this.run.trail.target[0] >= 0) entries.push(keyEntry("◯", TARGET_COLOUR, "true target"));
    }
    if (this.run.walls.length) entries.push(keyEntry("■", `rgb(${WALL_RGB})`, "wall"));
    byId("map-key").replaceChildren(...entries);
  }

  draw(step) {
    const { run } = this;
    const frame = run.frameAt(step);
    const states = run.statesAt(step);
    const point = countUpTo(run.trail.steps, step) - 1;
    byId("team-heading").textContent = `${run.isSurvey ? "Labels" : "Beliefs"} at step ${whole(frame?.step ?? 0)}`;
    this.cards.forEach((card, agent) => {
      card.state.textContent = states[agent];
      card.box.classList.toggle("away", states[agent] === "dead" || states[agent] === "paused");
      card.figures.textContent = this.figures(frame?.doubt[agent], latest(run.trail.scores[agent], point));
      if (frame && card.frame !== frame) this.paintFrame(card, frame, agent);
    });
    // Sizes are read after all the text is set, so that the page is laid out once.
    this.cards.forEach((card, agent) => this.drawCard(card, agent, point));
  }

  figures(doubt, score) {
    const parts = [];
    if (this.run.isSurvey && doubt >= 0) parts.push(`${(100 - doubt / 10).toFixed(1)}% labelled`);
    if (score >= 0) parts.push(`${(score / 10).toFixed(1)}% on target`);
    if (!this.run.isSurvey && doubt >= 0 && !(this.isCrowd && parts.length)) {
      parts.push(`entropy ${(doubt / 1000).toFixed(2)}`);
    }
    return parts.join(" · ");
  }

  paintFrame(card, frame, agent) {
    const [rows, cols] = this.run.frameShape;
    const pixels = new Uint32Array(rows * cols);
    const first = agent * pixels.length;
    for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = this.palette[frame.levels[first + pixel]];
    const [wall] = pixelsOf([WALL_RGB]);
    for (const pixel of this.run.walls) pixels[pixel] = wall;
    paint(card.picture, pixels, cols);
    card.frame = frame;
  }

  drawCard(card, agent, point) {
    const { shape, frameShape, block, trail, isSurvey } = this.run;
    const { pen, width, height } = freshContext(card.canvas);
    const scale = Math.min(width / shape[1], height / shape[0]);
    pen.translate((width - scale * shape[1]) / 2, (height - scale * shape[0]) / 2);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(card.picture, 0, 0, frameShape[1] * block * scale, frameShape[0] * block * scale);
    const place = (cell) => [((cell % shape[1]) + 0.5) * scale, (Math.floor(cell / shape[1]) + 0.5) * scale];
    const trace = (cells, first, colour, alpha) => {
      pen.beginPath();
      for (let at = first; at <= point; at++) {
        if (cells[at] < 0 || (at > first && cells[at] === cells[at - 1])) continue;
        pen[at > first && cells[at - 1] >= 0 ? "lineTo" : "moveTo"](...place(cells[at]));
      }
      Object.assign(pen, { strokeStyle: colour, globalAlpha: alpha, lineWidth: 1, lineJoin: "round" }).stroke();
      pen.globalAlpha = 1;
    };
    const [cells, size] = [trail.cells[agent], this.isCrowd ? 2.5 : 3.5];
    if (!isSurvey) {
      trace(cells, Math.max(point - 10 * RECENT_POINTS, 0), PATH_COLOUR, 0.2);
      trace(cells, Math.max(point - RECENT_POINTS, 0), PATH_COLOUR, this.isCrowd ? 0.45 : 0.7);
      trace(trail.target, Math.max(point - RECENT_POINTS / 10, 0), TARGET_COLOUR, 0.6);
    }
    if (latest(trail.target, point) >= 0) {
      circle(pen, ...place(latest(trail.target, point)), Math.max(2.2 * size, scale * 0.7));
      Object.assign(pen, { strokeStyle: TARGET_COLOUR, lineWidth: 2 }).stroke();
    }
    if (latest(cells, point) >= 0) {
      circle(pen, ...place(latest(cells, point)), size);
      Object.assign(pen, { fillStyle: PATH_COLOUR, strokeStyle: "#000", lineWidth: 1 }).fill();
      pen.stroke();
    }
  }
}

/** The value at that point or, where there is none (-1), the last one before it. */
function latest(values, point) {
  while (point > 0 && values[point] < 0) point--;
  return values[point] ?? -1;
}
