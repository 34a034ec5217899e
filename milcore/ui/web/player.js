// Shows frames of SVG marks that Python computed, and glides from one to the next.
// Playing never asks the server for anything. Text is only ever set as text.
const SVG = "http://www.w3.org/2000/svg";
const NUMBER = /-?\d+\.?\d*/g;
const GLIDE_MS = 550;
const FRAME_MS = 1500;
const TALK = "Figure for a talk (PNG)";
const SLIDE = [1800, 820]; // the room that a slide leaves for its figure
const PAINT = ["fill", "fill-opacity", "opacity", "stroke", "stroke-opacity", "stroke-width", "stroke-dasharray", "stroke-linejoin"];
const ICONS = {
  [TALK]: "M3 4h18v12h-8v2l4 2v1l-5-2-5 2v-1l4-2v-2H3zm2 10h14V6H5z",
  Play: "M8 5v14l11-7z",
  Pause: "M6 5h4v14H6zm8 0h4v14h-4z",
  "Step back": "M6 6h2v12H6zm12 0v12l-9-6z",
  "Step forward": "M16 6h2v12h-2zM6 6l9 6-9 6z",
};
const TEMPLATE = `
  <p class="swipe">Swipe sideways to see the whole figure.</p>
  <div class="stage"><svg class="canvas" role="group" tabindex="0"></svg></div>
  <div class="bar">
    <div class="transport">
      <button class="back"></button><button class="play"></button><button class="forward"></button>
      <input type="range" min="0" aria-label="Step"><span class="name"></span>
    </div>
    <p class="caption" aria-live="polite"></p>
    <button class="talk"></button>
  </div>`;

function label(button, name) {
  if (button.title === name) return;
  button.title = button.ariaLabel = name;
  button.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${ICONS[name]}"/></svg>`;
}

// Sets the attribute to a blend of its present numbers and those of `end`.
function glide(node, name, end) {
  const from = node.getAttribute(name).match(NUMBER).map(Number);
  return (t) => {
    let i = 0;
    const blend = (to) => (from[i++] ?? to) * (1 - t) + to * t;
    node.setAttribute(name, t === 1 ? end : end.replace(NUMBER, (to) => blend(to).toFixed(2)));
  };
}

class Canvas {
  nodes = new Map();

  constructor(svg) {
    this.svg = svg;
  }

  draw(marks) {
    const wanted = new Map(marks.map((mark) => [`${mark.tag} ${mark.key}`, mark]));
    for (const [id, node] of this.nodes) {
      if (!wanted.has(id) && this.nodes.delete(id)) node.remove();
    }
    const moves = [];
    let next = this.svg.firstChild;
    for (const [id, mark] of wanted) {
      if (!this.nodes.has(id)) this.nodes.set(id, document.createElementNS(SVG, mark.tag));
      const node = this.nodes.get(id);
      if (node === next) next = node.nextSibling;
      else this.svg.insertBefore(node, next);
      this.dress(node, mark);
      for (const [name, value] of Object.entries(mark.shape)) {
        if (!node.hasAttribute(name)) node.setAttribute(name, value);
        else if (node.getAttribute(name) !== value) moves.push(glide(node, name, value));
      }
    }
    this.animate(moves);
  }

  dress(node, mark) {
    node.dataset.key = mark.key;
    node.setAttribute("class", mark.look);
    node.style.cssText = mark.style;
    node.textContent = mark.text ?? "";
    if (mark.title) node.appendChild(document.createElementNS(SVG, "title")).append(mark.title);
    const button = { "data-pick": mark.pick, role: "button", tabindex: 0 };
    for (const [name, value] of Object.entries(button)) {
      if (mark.pick) node.setAttribute(name, value);
      else node.removeAttribute(name);
    }
  }

  // As a PNG. An SVG image knows neither the page's styles nor its fonts, so shapes take their
  // computed paint with them, and the text is written over them.
  async picture([width, height]) {
    this.moves.forEach((move) => move(1));
    this.svg.getAnimations({ subtree: true }).forEach((animation) => animation.finish());
    const canvas = Object.assign(document.createElement("canvas"), { width: SLIDE[0], height: SLIDE[1] });
    const [pen, scale] = [canvas.getContext("2d"), SLIDE[1] / height];
    const shapes = document.createElementNS(SVG, "svg");
    const size = { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: SLIDE[1] };
    for (const [name, value] of Object.entries(size)) shapes.setAttribute(name, value);
    for (const node of this.svg.querySelectorAll(":scope > :not(text)")) {
      const [copy, style] = [shapes.appendChild(node.cloneNode()), getComputedStyle(node)];
      for (const name of PAINT) copy.style.setProperty(name, style.getPropertyValue(name));
    }
    const image = new Image();
    image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(shapes))}`;
    await image.decode();
    pen.translate((SLIDE[0] - size.width) / 2, 0);
    pen.drawImage(image, 0, 0);
    pen.scale(scale, scale);
    pen.textBaseline = "middle";
    for (const node of this.svg.querySelectorAll("text")) {
      const { fontWeight, fontSize, fontFamily, fill, opacity, textAnchor } = getComputedStyle(node);
      pen.font = `${fontWeight} ${fontSize} ${fontFamily}`;
      Object.assign(pen, { fillStyle: fill, globalAlpha: opacity, textAlign: textAnchor.replace("middle", "center") });
      pen.fillText(node.firstChild?.textContent ?? "", node.getAttribute("x"), node.getAttribute("y"));
    }
    return canvas.toDataURL("image/png");
  }

  animate(moves) {
    this.moves = moves;
    cancelAnimationFrame(this.request);
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const began = performance.now();
    const tick = () => {
      const t = still ? 1 : Math.min(1, (performance.now() - began) / GLIDE_MS);
      moves.forEach((move) => move(1 - (1 - t) ** 3));
      if (t < 1) this.request = requestAnimationFrame(tick);
    };
    tick();
  }
}

class Player {
  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "player";
    this.root.innerHTML = TEMPLATE;
    this.part = (selector) => this.root.querySelector(selector);
    this.canvas = new Canvas(this.part(".canvas"));
    label(this.part(".back"), "Step back");
    label(this.part(".forward"), "Step forward");
    label(this.part(".talk"), TALK);
    this.part(".talk").onclick = () => this.saveSlide();
    this.part(".back").onclick = () => this.seek(this.at - 1);
    this.part(".forward").onclick = () => this.seek(this.at + 1);
    this.part(".play").onclick = () => (this.timer ? this.pause() : this.play());
    this.part("input").oninput = (event) => this.seek(event.target.valueAsNumber);
    this.root.onclick = (event) => this.choose(event);
    this.root.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && event.target.tagName !== "INPUT") this.seek(this.at + step);
      if (event.key === "Enter" || event.key === " ") this.choose(event);
    };
  }

  get last() {
    return this.data.frames.length - 1;
  }

  saveSlide() {
    const { name, title, settings, size, frames } = this.data;
    const style = getComputedStyle(document.querySelector(':--app'));
    const look = { paper: style.backgroundColor };
    const about = [frames[this.at].caption, settings].join(" · ");
    this.pause();
    window.slidePng.request({ name: `lesson-${name}`, title, about, look }, () => this.canvas.picture(size));
  }

  choose(event) {
    if (!event.target.dataset.pick) return;
    event.preventDefault();
    this.onPick(Number(event.target.dataset.pick));
  }

  // A new `turn` is a new figure. Any other run of the script leaves the playhead alone.
  load(data) {
    const fresh = data.turn !== this.data?.turn;
    if (data.name !== this.data?.name) this.part(".stage").scrollLeft = 0;
    this.data = data;
    this.part(".canvas").setAttribute("viewBox", `0 0 ${data.size.join(" ")}`);
    this.part(".canvas").ariaLabel = data.title;
    this.part(".transport").hidden = !this.last;
    this.part("input").max = this.last;
    if (fresh) this.seek(data.start);
    setTimeout(() => this.writeAddress()); // after the server's own address has been written
  }

  show(index) {
    this.at = Math.max(0, Math.min(index, this.last));
    const { name, caption, marks } = this.data.frames[this.at];
    this.canvas.draw([...this.data.backdrop, ...marks]);
    this.part(".caption").textContent = caption;
    this.part(".name").textContent = this.part("input").ariaValueText = name;
    this.part("input").value = this.at;
    this.part(".back").ariaDisabled = this.at === 0;
    this.part(".forward").ariaDisabled = this.at === this.last;
    this.writeAddress();
  }

  seek(index) {
    this.pause();
    this.show(index);
  }

  play() {
    const advance = () => {
      if (!this.root.isConnected) return this.pause();
      this.show(this.at === this.last ? 0 : this.at + 1);
      if (this.at === this.last) this.pause();
    };
    this.timer = setInterval(advance, FRAME_MS);
    label(this.part(".play"), "Pause");
    advance();
  }

  pause() {
    this.timer = clearInterval(this.timer);
    label(this.part(".play"), "Play");
  }

  // Replacing the history entry leaves Back to mean "last page".
  writeAddress() {
    const url = new URL(window.location.href);
    if (!url.pathname.endsWith("/learn")) return;
    if (this.at === this.data.usual) url.searchParams.delete("step");
    else url.searchParams.set("step", this.at);
    if (url.href !== window.location.href) history.replaceState(history.state, "", url);
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const player = (parentElement.player ??= new Player(parentElement));
  player.onPick = (value) => setTriggerValue("picked", value);
  player.load(data);
}
