// One picture to zoom, hover and click. Every pointer position is looked up in the region map,
// so that a click is exact whatever a region's shape. Text is only ever set as text.
const MOST_ZOOM = 12;
const DRAG_PIXELS = 4;
const CLOSE_UP = 0.4; // the share of the frame that a region fills in a close-up
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

function add(parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

function unpack({ width, height, regions, lengths }) {
  const map = new Int32Array(width * height);
  let start = 0;
  regions.forEach((region, run) => map.fill(region, start, (start += lengths[run])));
  return map;
}

// The pixel edges between the regions that pass `inside` and all else, as an SVG path.
function outline(map, width, inside) {
  const edges = [];
  const outside = (at) => at < 0 || at >= map.length || !inside(map[at]);
  for (let at = 0; at < map.length; at++) {
    if (!inside(map[at])) continue;
    const x = at % width;
    const y = (at - x) / width;
    if (outside(at - width)) edges.push(`M${x} ${y}h1`);
    if (outside(at + width)) edges.push(`M${x} ${y + 1}h1`);
    if (x === 0 || outside(at - 1)) edges.push(`M${x} ${y}v1`);
    if (x === width - 1 || outside(at + 1)) edges.push(`M${x + 1} ${y}v1`);
  }
  return edges.join("");
}

class Viewer {
  constructor(parent) {
    const bar = add(parent, "div", "bar");
    this.frame = add(parent, "div", "frame");
    this.frame.tabIndex = 0;
    this.frame.role = "application";
    this.stage = add(this.frame, "div", "stage");
    this.image = add(this.stage, "img", "");
    this.image.draggable = false;
    this.stage.insertAdjacentHTML(
      "beforeend",
      '<svg preserveAspectRatio="none"><path class="hovered"/><path class="under"/><path class="chosen"/></svg>',
    );
    this.label = add(bar, "span", "label");
    this.tip = add(this.frame, "div", "tip");
    const tools = add(bar, "div", "tools");
    this.toggle = Object.assign(add(tools, "button", "toggle"), { textContent: "Original" });
    this.toggle.title = "Show the picture without the map";
    this.toggle.onclick = () => this.reveal(!this.revealed);
    this.closer = Object.assign(add(tools, "button", "toggle"), { textContent: "Close up" });
    this.closer.title = "Zoom in on the chosen region";
    this.closer.onclick = () => (this.zoom > 1 ? this.place(1, 0, 0) : this.closeUp());
    for (const [text, title, factor] of [["+", "Zoom in", 1.6], ["−", "Zoom out", 1 / 1.6]]) {
      const button = Object.assign(add(tools, "button", ""), { textContent: text, title });
      button.ariaLabel = title;
      button.onclick = () => this.zoomBy(factor);
    }
    this.stage.onpointerdown = (event) => this.press(event);
    this.stage.onpointermove = (event) => this.move(event);
    this.stage.onpointerup = (event) => this.release(event);
    this.stage.onpointercancel = () => (this.pressed = null);
    this.stage.onpointerleave = () => this.hover(-1);
    this.frame.onkeydown = (event) => this.key(event);
    this.frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  show(data, send) {
    if (data.bag !== this.data?.bag) this.place(1, 0, 0);
    Object.assign(this, { data, send, map: unpack(data.map), hovered: null });
    const { width, height } = data.map;
    this.frame.style.setProperty("--aspect", width / height);
    this.frame.ariaLabel = `${data.label}. Arrow keys choose a region; plus and minus zoom.`;
    this.reveal(Boolean(this.revealed));
    this.label.style.borderLeftColor = data.colour;
    this.stage.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.draw(".under, .chosen", (this.chosen = data.chosen));
    this.hover(-1);
  }

  reveal(original) {
    const { data } = this;
    const shown = original ? [data.original, "The original picture"] : [data.src, data.label];
    [this.image.src, this.image.alt] = shown;
    this.label.textContent = this.image.alt;
    this.revealed = this.toggle.ariaPressed = original;
  }

  draw(paths, region) {
    const d = region < 0 ? "" : outline(this.map, this.data.map.width, (r) => r === region);
    this.stage.querySelectorAll(paths).forEach((path) => path.setAttribute("d", d));
  }

  regionAt(event) {
    const box = this.stage.getBoundingClientRect();
    const { width, height } = this.data.map;
    const x = Math.floor(((event.clientX - box.left) / box.width) * width);
    const y = Math.floor(((event.clientY - box.top) / box.height) * height);
    return x < 0 || x >= width || y < 0 || y >= height ? -1 : this.map[y * width + x];
  }

  hover(region) {
    if (region === this.hovered) return;
    this.draw(".hovered", (this.hovered = region));
    this.tip.textContent = this.data.hovers[region] ?? "";
  }

  choose(region) {
    if (region < 0) return;
    this.draw(".under, .chosen", (this.chosen = region));
    this.send("picked", { bag: this.data.bag, instance: region });
  }

  press(event) {
    if (event.button) return;
    this.pressed = { x: event.clientX, y: event.clientY, left: this.left, top: this.top };
    this.stage.setPointerCapture(event.pointerId);
  }

  move(event) {
    const from = this.pressed;
    if (from && Math.hypot(event.clientX - from.x, event.clientY - from.y) > DRAG_PIXELS) {
      from.dragged ||= this.zoom > 1;
    }
    if (!from?.dragged) return this.hover(this.regionAt(event));
    const { width, height } = this.frame.getBoundingClientRect();
    const [dx, dy] = [(event.clientX - from.x) / width, (event.clientY - from.y) / height];
    return this.place(this.zoom, from.left + dx, from.top + dy);
  }

  release(event) {
    if (this.pressed && !this.pressed.dragged) this.choose(this.regionAt(event));
    this.pressed = null;
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { order } = this.data;
    if (event.key in STEPS) {
      this.choose(order.at((order.indexOf(this.chosen) + STEPS[event.key]) % order.length));
      this.hover(this.chosen);
    } else if ("+=-".includes(event.key)) this.zoomBy(event.key === "-" ? 1 / 1.6 : 1.6);
    else return;
    event.preventDefault();
  }

  // A plain wheel scrolls the page. With Ctrl, which a pinch also sends, it zooms.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const box = this.frame.getBoundingClientRect();
    const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    this.zoomBy(Math.exp(-event.deltaY / 200), at);
  }

  closeUp() {
    const [left, top, right, bottom] = this.data.box;
    this.zoomBy(Math.max(1.6, CLOSE_UP / Math.max(right - left, bottom - top)));
  }

  // Keeps the point `at` still. Without one, the chosen region comes to the middle.
  zoomBy(factor, at) {
    const zoom = Math.min(MOST_ZOOM, Math.max(1, this.zoom * factor));
    if (at) {
      const kept = (edge, point) => point - ((point - edge) * zoom) / this.zoom;
      return this.place(zoom, kept(this.left, at[0]), kept(this.top, at[1]));
    }
    const [left, top, right, bottom] = this.data.box;
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    return this.place(zoom, 0.5 - x * zoom, 0.5 - y * zoom);
  }

  // `left` and `top` are in widths and heights of the frame.
  place(zoom, left, top) {
    const held = (edge) => Math.min(0, Math.max(1 - zoom, edge));
    Object.assign(this, { zoom, left: held(left), top: held(top) });
    this.closer.ariaPressed = zoom > 1;
    const percent = (share) => `${100 * share}%`;
    Object.assign(this.stage.style, {
      width: percent(zoom),
      height: percent(zoom),
      left: percent(this.left),
      top: percent(this.top),
      touchAction: zoom > 1 ? "none" : "auto",
    });
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  parentElement.viewer ??= new Viewer(parentElement);
  parentElement.viewer.show(data, setTriggerValue);
}
