// The controls of a live run. Each sends the keys of a fault, and the server answers with any refusal.

const LOSS_WORDS = /\bloss(?:\s+(?:random|gemodel))?(?:\s+[\d.+-]\S*)+/i;

function notify(text) {
  byId("notice").textContent = text;
}

class Controls {
  constructor(run, cards, socket) {
    Object.assign(this, { run, cards });
    this.send = (keys) => socket.send(JSON.stringify(keys));
    byId("heal").onclick = () => this.send({ do: "heal" });
    byId("partition").onclick = () => {
      const side = byId("side").value.split(/[\s,;]+/).filter(Boolean);
      if (side.length && side.every((word) => /^\d+$/.test(word))) this.send({ do: "partition", agents: side.map(Number) });
      else notify("Name the agents to cut off by number, such as 0, 2.");
    };
    const slider = byId("loss");
    // The other impairments stay as they are.
    const wanted = () => `${run.netem().replace(LOSS_WORDS, "").trim()} loss ${slider.value}%`.trim();
    slider.oninput = () => (byId("netem").textContent = wanted());
    slider.onchange = () => this.send({ do: "netem", netem: wanted() });
  }

  update(isLive) {
    byId("controls").hidden = !isLive;
    this.run.statesAt(this.run.step).forEach((state, agent) => {
      const [verb, label] = { dead: ["restart", "Restart"], paused: ["resume", "Resume"] }[state] ?? ["kill", "Kill"];
      const { button } = this.cards[agent];
      if (button.textContent !== label) button.textContent = label;
      Object.assign(button, { hidden: !isLive, onclick: () => this.send({ do: verb, agents: [agent] }) });
    });
    if (this.netem !== this.run.netem()) {
      this.netem = this.run.netem();
      byId("netem").textContent = this.netem || "no impairments";
      byId("loss").value = this.netem.match(/\bloss\s+(?:random\s+)?([\d.]+)/i)?.[1] ?? 0;
    }
  }
}
