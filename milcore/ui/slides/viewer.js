// A slide with its map. Tissue and tiles are drawn on one canvas through one transform, so they
// cannot drift apart. Positions are in the slide's pixels at level 0. Text is only set as text.
const MOST_ZOOM = 4; // CSS pixels to one pixel of the slide
const ZOOM_STEP = 2;
const DRAG_PIXELS = 4;
const KEPT_PIECES = 200;
const AT_ONCE = 4; // requests, which leaves the page some connections
const RENEWAL_MS = 30000;
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function unpack(text, Type) {
  const bytes = atob(text);
  const buffer = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) buffer[at] = bytes.charCodeAt(at);
  return new Type(buffer.buffer);
}

// The pieces of tissue that have arrived, by "level/column_row". Those wanted last are kept.
class Pieces {
  constructor(arrived, expired) {
    Object.assign(this, { arrived, expired, held: new Map(), loading: new Map() });
  }

  use(source) {
    if (source === this.source) return;
    this.source = source;
    for (const [name, piece] of this.held) if (!piece) this.held.delete(name);
    this.loading.forEach((request) => request.abort());
  }

  // Returns whether any is still to come.
  want(names) {
    for (const [name, request] of this.loading) if (!names.includes(name)) request.abort();
    for (const name of names) {
      if (this.held.has(name)) this.keep(name, this.held.get(name));
      else if (!this.loading.has(name) && this.loading.size < AT_ONCE) this.load(name);
    }
    for (const [name, piece] of this.held) {
      if (this.held.size <= Math.max(KEPT_PIECES, names.length)) break;
      piece?.close();
      this.held.delete(name);
    }
    return names.some((name) => !this.held.has(name));
  }

  keep(name, piece) {
    this.held.delete(name);
    this.held.set(name, piece);
  }

  async load(name) {
    const request = new AbortController();
    this.loading.set(name, request);
    let piece = null;
    try {
      const response = await fetch(`${this.source}/${name}.jpg`, { signal: request.signal });
      if (response.status === 403) this.expired();
      if (response.ok) piece = await createImageBitmap(await response.blob());
    } catch {
      // A coarser level stays in its place.
    }
    if (!request.signal.aborted) this.keep(name, piece);
    this.loading.delete(name);
    this.arrived();
  }
}

class Viewer {
  constructor(parent) {
    this.frame = add(parent, "div", { className: "frame", tabIndex: 0, role: "application" });
    this.canvas = add(this.frame, "canvas");
    this.layer = document.createElement("canvas");
    this.outlines = ["hovered", "chosen"].map((className) => add(this.frame, "div", { className }));
    this.label = add(this.frame, "span", { className: "label" });
    this.tip = add(this.frame, "div", { className: "tip", ariaLive: "polite" });
    this.ruler = add(this.frame, "div", { className: "ruler" });
    const tools = add(this.frame, "div", { className: "tools" });
    const button = (textContent, title, onclick) =>
      add(tools, "button", { textContent, title, ariaLabel: title, onclick });
    this.toggle = button("Original", "Show the tissue without the map", () => this.reveal());
    button("Tile", "Zoom to the chosen tile", () => this.closeIn());
    button("Fit", "Show the whole slide", () => this.fit());
    button("+", "Zoom in", () => this.zoomBy(ZOOM_STEP));
    button("−", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP));
    this.pointers = new Map();
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = (event) => this.release(event);
    this.canvas.onpointercancel = (event) => this.pointers.delete(event.pointerId);
    this.canvas.onpointerleave = () => this.hover(-1);
    this.canvas.ondblclick = (event) => this.zoomBy(ZOOM_STEP, [event.offsetX, event.offsetY]);
    this.frame.onkeydown = (event) => this.key(event);
    this.frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => (this.whole ? this.fit() : this.redraw())).observe(this.frame);
  }

  show(data, send) {
    const before = this.data;
    Object.assign(this, { data, send, hovered: -1 });
    this.boxes = unpack(data.boxes, Float32Array);
    this.values = unpack(data.values, Float32Array);
    this.order = unpack(data.order, Int32Array);
    this.colours = unpack(data.colours, Uint32Array);
    this.frame.ariaLabel = `${data.label}. Arrow keys choose a tile; plus and minus zoom.`;
    this.label.textContent = data.label;
    const another = data.identity !== before?.identity || data.overview !== before.overview;
    if (another || data.chosen !== before.chosen) this.chosen = data.chosen;
    if (another) {
      this.pieces?.use(null);
      this.pieces = new Pieces(() => this.redraw(), () => this.renew());
      this.overview = Object.assign(new Image(), { src: data.overview });
      this.overview.onload = () => this.redraw();
      this.fit();
    } else if (data.chosen !== before.chosen) this.bringIntoView();
    this.pieces.use(data.source);
    this.redraw();
  }

  // After a refusal the page runs again, and either grants the slide anew or says why it cannot.
  renew() {
    if (Date.now() - (this.renewed ?? 0) < RENEWAL_MS) return;
    this.send("expired", (this.renewed = Date.now()));
  }

  // The view is the point in the middle of the frame, and CSS pixels to one of the slide's.
  place(x, y, zoom) {
    const { width, height } = this.data;
    const least = Math.min(this.frame.clientWidth / width, this.frame.clientHeight / height);
    this.zoom = Math.max(least, Math.min(MOST_ZOOM, zoom));
    this.whole = this.zoom === least;
    const held = (at, size, room) => {
      const half = room / 2 / this.zoom;
      return half < size / 2 ? Math.min(size - half, Math.max(half, at)) : size / 2;
    };
    this.x = held(x, width, this.frame.clientWidth);
    this.y = held(y, height, this.frame.clientHeight);
    this.redraw();
  }

  fit() {
    this.place(0, 0, 0);
  }

  pointAt([x, y]) {
    const { clientWidth, clientHeight } = this.frame;
    return [this.x + (x - clientWidth / 2) / this.zoom, this.y + (y - clientHeight / 2) / this.zoom];
  }

  boxOf(tile) {
    return this.boxes.subarray(4 * tile, 4 * tile + 4);
  }

  middleOf(tile) {
    const [left, top, right, bottom] = this.boxOf(tile);
    return [(left + right) / 2, (top + bottom) / 2];
  }

  inView(tile) {
    const [x, y] = this.middleOf(tile);
    const { clientWidth, clientHeight } = this.frame;
    const off = (distance, room) => 2 * Math.abs(distance) * this.zoom > room;
    return !off(x - this.x, clientWidth) && !off(y - this.y, clientHeight);
  }

  bringIntoView() {
    if (this.chosen < 0 || this.inView(this.chosen)) return;
    this.place(...this.middleOf(this.chosen), this.zoom);
  }

  closeIn() {
    const tile = this.chosen < 0 ? this.order[0] : this.chosen;
    const [, top, , bottom] = this.boxOf(tile);
    this.place(...this.middleOf(tile), (0.7 * this.frame.clientHeight) / (bottom - top));
  }

  // Keeps the screen point `at` still. Without one, a chosen tile in view comes to the middle.
  zoomBy(factor, at) {
    const zoom = Math.min(MOST_ZOOM, this.zoom * factor);
    if (!at) {
      const follow = this.chosen >= 0 && this.inView(this.chosen);
      return this.place(...(follow ? this.middleOf(this.chosen) : [this.x, this.y]), zoom);
    }
    const [x, y] = this.pointAt(at);
    const kept = this.zoom / zoom;
    return this.place(x + (this.x - x) * kept, y + (this.y - y) * kept, zoom);
  }

  // Of overlapping tiles, the one that is drawn on top.
  tileAt(event) {
    const [x, y] = this.pointAt([event.offsetX, event.offsetY]);
    const { boxes } = this;
    const under = (t) =>
      boxes[4 * t] <= x && x < boxes[4 * t + 2] && boxes[4 * t + 1] <= y && y < boxes[4 * t + 3];
    return this.order.find(under) ?? -1;
  }

  reveal() {
    this.revealed = this.label.hidden = this.toggle.ariaPressed = !this.revealed;
    this.redraw();
  }

  hover(tile) {
    if (tile === this.hovered) return;
    this.hovered = tile;
    const value = this.values[tile];
    const reading = Number.isFinite(value) ? ` · ${this.data.title} ${+value.toPrecision(3)}` : "";
    this.tip.textContent = tile < 0 ? "" : `Tile ${this.data.names?.[tile] ?? tile}${reading}`;
    this.outline();
  }

  choose(tile) {
    if (tile < 0) return;
    this.chosen = tile;
    this.send("picked", { identity: this.data.identity, instance: tile });
    this.outline();
  }

  outline() {
    const [x, y] = this.pointAt([0, 0]);
    [this.hovered, this.chosen].forEach((tile, which) => {
      const { style } = Object.assign(this.outlines[which], { hidden: tile < 0 });
      if (tile < 0) return;
      const [left, top, right, bottom] = this.boxOf(tile);
      const lengths = { left: left - x, top: top - y, width: right - left, height: bottom - top };
      for (const [name, length] of Object.entries(lengths)) style[name] = `${length * this.zoom}px`;
    });
  }

  press(event) {
    if (event.button) return;
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    this.dragged = this.pointers.size > 1;
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const from = this.pointers.get(event.pointerId);
    const to = [event.offsetX, event.offsetY];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (!from) return this.hover(this.tileAt(event));
    if (!(this.dragged ||= apart(from, to) > DRAG_PIXELS)) return undefined;
    this.pointers.set(event.pointerId, to);
    const other = [...this.pointers.values()].find((point) => point !== to);
    if (other) return this.zoomBy(apart(to, other) / apart(from, other) || 1, other);
    const { x, y, zoom } = this;
    return this.place(x - (to[0] - from[0]) / zoom, y - (to[1] - from[1]) / zoom, zoom);
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && !this.dragged) this.choose(this.tileAt(event));
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in STEPS) {
      const place = this.order.indexOf(this.chosen) + STEPS[event.key];
      this.choose(this.order.at(place % this.order.length));
      this.hover(this.chosen);
      this.bringIntoView();
    } else if ("+=-".includes(event.key)) this.zoomBy(ZOOM_STEP ** (event.key === "-" ? -1 : 1));
    else return;
    event.preventDefault();
  }

  // A plain wheel scrolls the page until the viewer has the focus. With Ctrl, it always zooms.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey && !this.frame.matches(":focus-within")) return;
    event.preventDefault();
    const box = this.frame.getBoundingClientRect();
    const at = [event.clientX - box.left, event.clientY - box.top];
    this.zoomBy(Math.exp(-event.deltaY / (event.deltaMode ? 8 : 200)), at);
  }

  redraw() {
    this.frame.ariaBusy = true;
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.frame.clientWidth && this.zoom) this.draw();
    });
  }

  draw() {
    const { clientWidth, clientHeight } = this.frame;
    const ratio = devicePixelRatio;
    const [width, height] = [Math.round(clientWidth * ratio), Math.round(clientHeight * ratio)];
    for (const canvas of [this.canvas, this.layer]) Object.assign(canvas, { width, height });
    const scale = this.zoom * ratio;
    const [left, top] = this.pointAt([0, 0]);
    const exact = ([l, t, r, b]) =>
      [(l - left) * scale, (t - top) * scale, (r - l) * scale, (b - t) * scale];
    // Each edge is rounded on its own, so that neighbours meet without a seam.
    const onScreen = (box) => {
      const [x, y, w, h] = exact(box);
      const [across, down] = [Math.round(x + w) - Math.round(x), Math.round(y + h) - Math.round(y)];
      return [Math.round(x), Math.round(y), Math.max(1, across), Math.max(1, down)];
    };
    const context = this.canvas.getContext("2d");
    const view = [left, top, left + width / scale, top + height / scale];
    this.frame.ariaBusy = this.drawTissue(context, view, scale, exact, onScreen);
    if (!this.revealed) this.drawMap(context, view, onScreen);
    this.outline();
    this.drawRuler();
  }

  // From coarse to fine, so that there is always something to see. Returns whether more is due.
  drawTissue(context, view, scale, exact, onScreen) {
    const { width, height, piece, levels } = this.data;
    const finest = Math.min(levels, Math.max(0, Math.floor(-Math.log2(scale))));
    context.imageSmoothingQuality = "high";
    if (this.overview.complete) context.drawImage(this.overview, ...exact([0, 0, width, height]));
    const wanted = [];
    for (let level = levels; level >= finest; level--) {
      const span = piece * 2 ** level;
      const first = (edge) => Math.max(0, Math.floor(edge / span));
      for (let row = first(view[1]); row * span < Math.min(view[3], height); row++) {
        for (let column = first(view[0]); column * span < Math.min(view[2], width); column++) {
          const name = `${level}/${column}_${row}`;
          const held = this.pieces.held.get(name);
          const [x, y] = [column * span, row * span];
          const off = Math.hypot(x + span / 2 - this.x, y + span / 2 - this.y);
          if (level === finest) wanted.push([off, name]);
          if (!held) continue;
          const box = [x, y, x + held.width * 2 ** level, y + held.height * 2 ** level];
          context.drawImage(held, ...onScreen(box));
        }
      }
    }
    return this.pieces.want(wanted.sort((a, b) => a[0] - b[0]).map(([, name]) => name));
  }

  // The tissue under the map fades to grey, so that any colour seen is the scale's. Both effects
  // wane as cells come into view. Where tiles overlap, the leading one is on top.
  drawMap(context, view, onScreen) {
    const { width, height } = this.layer;
    const [covered, map] = [new ImageData(width, height), new ImageData(width, height)];
    // Tens of thousands of tiles are filled in far sooner by hand than by the canvas.
    const [black, colours] = [covered, map].map((image) => new Uint32Array(image.data.buffer));
    const opaque = new Uint32Array(Uint8Array.of(0, 0, 0, 255).buffer)[0];
    for (let place = this.order.length - 1; place >= 0; place--) {
      const tile = this.order[place];
      const box = this.boxOf(tile);
      const off = box[2] < view[0] || box[0] > view[2] || box[3] < view[1] || box[1] > view[3];
      if (off || !Number.isFinite(this.values[tile])) continue;
      const [x, y, across, down] = onScreen(box);
      const [left, right] = [Math.max(0, x), Math.max(0, Math.min(width, x + across))];
      for (let row = Math.max(0, y); row < Math.min(height, y + down); row++) {
        black.fill(opaque, row * width + left, row * width + right);
        colours.fill(this.colours[tile], row * width + left, row * width + right);
      }
    }
    const blend = (image, globalCompositeOperation, globalAlpha) => {
      this.layer.getContext("2d").putImageData(image, 0, 0);
      Object.assign(context, { globalCompositeOperation, globalAlpha }).drawImage(this.layer, 0, 0);
    };
    const { opacity } = this.data;
    const far = Math.min(1, 80 / ((this.boxes[2] - this.boxes[0]) * this.zoom));
    blend(covered, "saturation", Math.min(1, 1.5 * opacity) * far ** 2);
    blend(map, "source-over", opacity * Math.max(0.3, far));
  }

  drawRuler() {
    const { microns } = this.data;
    this.ruler.textContent = "";
    if (!microns) return;
    const most = (150 * microns) / this.zoom;
    const power = 10 ** Math.floor(Math.log10(most));
    const length = power * [5, 2, 1].find((step) => step * power <= most);
    this.ruler.textContent = length < 1000 ? `${length} µm` : `${length / 1000} mm`;
    this.ruler.style.width = `${(length / microns) * this.zoom}px`;
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  parentElement.viewer ??= new Viewer(parentElement);
  parentElement.viewer.show(data, setTriggerValue);
}
