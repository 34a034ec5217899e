// A map of points as SVG. The browser's own hit testing makes the mark on top win a click.
// Text is only ever set as text.
const THUMBNAIL = 40;

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  if (text) node.textContent = text;
  return parent ? parent.appendChild(node) : node;
}

function html(parent, tag, className = "", textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function mark(parent, { shape, radius: r, colour }, [x, y], more = {}) {
  if (shape === "diamond") {
    const d = `M${x} ${y - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`;
    return add(parent, "path", { d, fill: colour, stroke: "#1f2430", "stroke-width": 0.8, ...more });
  }
  const paint = shape === "ring" ? { fill: "transparent", stroke: colour, "stroke-width": 1.8 } : { fill: colour };
  return add(parent, "circle", { cx: x, cy: y, r, ...paint, ...more });
}

// Draws the legend from `top` down, in as many lines as it takes, and gives its height.
function legend(svg, data, width, top, look) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${look.font}`;
  let [x, y] = [0, top + 8];
  for (const layer of data.layers.filter((one) => one.name).reverse()) {
    if (!layer.rows.length && layer.shape !== "ring") continue;
    const name = layer.name.length > 24 ? `${layer.name.slice(0, 23)}…` : layer.name;
    const room = ruler.measureText(name).width + 28;
    if (x && x + room > width) [x, y] = [0, y + 17];
    mark(svg, { ...layer, radius: 4.5 }, [x + 6, y]);
    add(svg, "text", { x: x + 15, y: y + 4, fill: look.ink, "font-size": 12 }, name);
    x += room;
  }
  return y + 12 - top;
}

// The whole picture. `zoom` has a scale k, and the offsets x and y as shares of the plot.
function draw(data, width, height, look, zoom, heading) {
  const svg = add(null, "svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": look.font });
  add(svg, "rect", { width, height, fill: look.paper });
  let top = 0;
  if (heading.title) {
    const size = Math.min(15, (2.1 * width) / data.title.length);
    add(svg, "text", { y: (top += 26) - 10, fill: look.ink, "font-size": size }, data.title);
  }
  if (heading.legend) top += legend(svg, data, width, top, look);
  const [w, h, pad] = [width, height - top, data.bare ? 8 : THUMBNAIL / 2 + 2];
  const plot = add(svg, "svg", { y: top, width: w, height: h });
  const at = data.places.map(([x, y]) => [
    +((pad + (x / data.grid) * (w - 2 * pad)) * zoom.k + zoom.x * w).toFixed(1),
    +((pad + (1 - y / data.grid) * (h - 2 * pad)) * zoom.k + zoom.y * h).toFixed(1),
  ]);
  const seen = (row) => at[row][0] >= 0 && at[row][0] <= w && at[row][1] >= 0 && at[row][1] <= h;
  const paint = (layer) => {
    const group = add(plot, "g", { class: layer.shape, "fill-opacity": layer.opacity, "stroke-opacity": layer.opacity });
    for (const row of layer.rows) if (seen(row)) mark(group, layer, at[row], { "data-row": row });
  };
  const [low, high] = [false, true].map((on) => data.layers.filter((one) => (one.shape === "diamond") === on));
  low.forEach(paint);
  const pictured = [];
  if (data.thumbnails && data.pictured) {
    // Well apart, and clear of the concepts' marks. The top layer chooses first.
    const apart = (others, row, gap) => others.every((one) => Math.max(...[0, 1].map((d) => Math.abs(at[one][d] - at[row][d]))) > gap);
    const diamonds = high.flatMap((layer) => layer.rows);
    for (const layer of [...low].reverse()) {
      for (const row of layer.rows) {
        if (!seen(row) || !apart(pictured, row, 1.7 * THUMBNAIL) || !apart(diamonds, row, THUMBNAIL / 3)) continue;
        const box = { x: at[row][0] - THUMBNAIL / 2, y: at[row][1] - THUMBNAIL / 2, width: THUMBNAIL, height: THUMBNAIL };
        const href = `${data.thumbnails}/${data.ids[row].join("/")}`;
        add(plot, "image", { ...box, href, preserveAspectRatio: "xMidYMid slice", "data-row": row });
        add(plot, "rect", { ...box, fill: "none", stroke: layer.colour, "stroke-width": 2 });
        pictured.push(row);
      }
    }
  }
  const [lines, labels] = [add(plot, "g", { "pointer-events": "none" }), []];
  high.forEach(paint);
  for (const group of [...data.groups].reverse().filter((one) => seen(one.at) && !data.bare)) {
    // The nearest free place around the group's middle, with a thread to each member.
    const taken = [...labels, ...high.flatMap((layer) => layer.rows).map((row) => at[row])];
    const around = Array.from({ length: 60 }, (_, n) => [Math.cos, Math.sin].map((f, d) => at[group.at][d] + (20 + 1.5 * n) * f(2.4 * n)));
    const inside = around.filter(([x, y]) => x > 12 && x < w - 12 && y > 12 && y < h - 12);
    const [x, y] = inside.find((p) => taken.every((q, n) => Math.hypot(p[0] - q[0], p[1] - q[1]) > (n < labels.length ? 25 : 16))) ?? inside[0] ?? at[group.at];
    const colour = group.chosen ? high.at(-1).colour : look.ink;
    const d = group.rows.map((row) => `M${x} ${y}L${at[row]}`).join("");
    const threads = add(lines, "path", { d, stroke: colour, "stroke-width": 0.7, opacity: group.chosen ? 0.5 : 0 });
    add(lines, "path", { d: `M${x} ${y}L${at[group.at]}`, stroke: look.ink });
    const label = add(plot, "g", { "data-group": group.number });
    add(label, "circle", { cx: x, cy: y, r: 11, fill: group.chosen ? colour : look.paper, stroke: colour, "stroke-width": 2 });
    const letters = { "text-anchor": "middle", "font-size": 12, "font-weight": 700, fill: group.chosen ? "#fff" : look.ink };
    add(label, "text", { x, y: y + 4, ...letters }, String(group.number));
    label.onpointerenter = () => threads.setAttribute("opacity", 0.7);
    label.onpointerleave = () => threads.setAttribute("opacity", group.chosen ? 0.5 : 0);
    labels.push([x, y]);
  }
  const credits = [...new Set(pictured.map((row) => data.bags[data.ids[row][0]][2]).filter(Boolean))];
  return { svg, plot, at, top, credits };
}

// As a file that needs nothing else: its thumbnails are inside it.
async function standalone(svg) {
  await Promise.all([...svg.querySelectorAll("image")].map(async (image) => {
    const reader = new FileReader();
    reader.readAsDataURL(await (await fetch(image.getAttribute("href"))).blob());
    await new Promise((done) => (reader.onload = done));
    image.setAttribute("href", reader.result);
  }));
  return `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

function within(polygon, [x, y]) {
  let inside = false;
  polygon.forEach(([ax, ay], n) => {
    const [bx, by] = polygon.at(n - 1);
    if (ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay)) inside = !inside;
  });
  return inside;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".point-map") ?? html(parentElement, "div", "point-map");
  const signature = JSON.stringify(data.places.slice(0, 9));
  if (root.signature !== signature) Object.assign(root, { signature, zoom: { k: 1, x: 0, y: 0 } });
  const pick = (what) => setTriggerValue("picked", { ...what, count: data.ids.length });
  const look = () => {
    const style = getComputedStyle(root);
    return { ink: style.color, paper: style.getPropertyValue("--st-background-color"), font: style.fontFamily };
  };
  const filed = () => ({ ...look(), font: "sans-serif" }); // a file has no web font
  let shown, lasso, tip;

  function render() {
    shown = draw(data, root.clientWidth, data.height, look(), root.zoom, { title: !data.bare, legend: true });
    shown.svg.setAttribute("role", "img");
    shown.svg.setAttribute("aria-label", data.title);
    root.replaceChildren(shown.svg);
    tip = null;
    if (root.pointer) describe(rowAt(root.pointer), place(root.pointer)); // a resting pointer keeps its tooltip
    if (shown.credits.length) {
      const details = html(root, "details", "credits");
      html(details, "summary", "", "Credits for the pictures");
      for (const credit of shown.credits) html(details, "div", "", credit);
    }
    const tools = html(root, "div", "tools");
    html(tools, "button", "", "SVG").onclick = async () => {
      const { svg } = draw(data, root.clientWidth, data.height, filed(), root.zoom, { title: true, legend: true });
      window.slidePng.save(await standalone(svg), `${data.name}.svg`);
    };
    html(tools, "button", "", "Figure for a talk").onclick = () => {
      const { request, SIZE } = window.slidePng;
      const { svg, credits } = draw(data, ...SIZE, filed(), root.zoom, { legend: true });
      request({ name: data.name, title: data.title, about: data.about, credits, look: look() }, () => standalone(svg));
    };
  }

  // The mark under the pointer, or else the nearest within a few pixels.
  const place = (event) => {
    const box = root.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top - shown.top];
  };
  function rowAt(event) {
    const target = root.getRootNode().elementFromPoint(event.clientX, event.clientY);
    if (target?.dataset.row) return +target.dataset.row;
    if (!root.contains(target) || target.closest("[data-group], .tools, .credits")) return null;
    const [x, y] = place(event);
    const gaps = shown.at.map(([px, py]) => Math.hypot(px - x, py - y));
    const least = Math.min(...gaps);
    return least < 8 ? gaps.indexOf(least) : null;
  }

  function describe(row, [x, y]) {
    if (tip?.row !== row) {
      tip?.remove();
      if (row === null) return (tip = null);
      const [bag, instance] = data.ids[row];
      const [name, note] = data.bags[bag];
      tip = Object.assign(html(root, "div", "tip"), { row });
      if (data.thumbnails) html(tip, "img").src = `${data.thumbnails}/${data.ids[row].join("/")}`;
      html(tip, "b", "", note);
      html(tip, "div", "where", instance === undefined ? name : `${name}, ${data.noun} ${data.instances?.[row] ?? instance}`);
      if (data.descriptions[row]) html(tip, "div", "description", data.descriptions[row]);
      const concepts = data.groups.filter((group) => group.rows.includes(row)).map((group) => group.number);
      if (concepts.length) html(tip, "div", "", `in concept ${concepts.join(", ")}`);
    }
    tip.style.left = `${x > root.clientWidth / 2 ? x - tip.offsetWidth - 14 : x + 14}px`;
    tip.style.top = `${Math.max(0, Math.min(y + shown.top - 20, data.height - tip.offsetHeight))}px`;
  }

  root.onpointerdown = (event) => (lasso = shown && event.pointerType === "mouse" && !event.button && !data.bare ? [place(event)] : null);
  root.onpointermove = (event) => {
    root.pointer = event;
    if (!shown) return;
    if (!lasso || !event.buttons) return describe(rowAt(event), place(event));
    const [x, y] = place(event);
    if (!lasso.line && Math.hypot(x - lasso[0][0], y - lasso[0][1]) < 6) return;
    root.setPointerCapture(event.pointerId);
    describe(null, [x, y]);
    lasso.push([x, y]);
    lasso.line ??= add(shown.plot, "polygon", { fill: "#8b909a33", stroke: look().ink, "stroke-dasharray": 3 });
    lasso.line.setAttribute("points", lasso.join(" "));
  };
  root.onpointerleave = () => describe((root.pointer = null), []);
  root.onclick = (event) => {
    if (!shown) return;
    const [group, drawn] = [event.target.closest("[data-group]"), lasso];
    lasso = null;
    if (drawn?.line) {
      drawn.line.remove();
      pick({ lasso: shown.at.flatMap((point, row) => (within(drawn, point) ? [row] : [])) });
    } else if (group) pick({ group: +group.dataset.group });
    else if (rowAt(event) !== null) pick({ point: rowAt(event) });
  };
  root.onwheel = (event) => {
    if (!event.ctrlKey || !shown) return; // which is also how a pinch arrives
    event.preventDefault();
    const [{ k, x, y }, [px, py]] = [root.zoom, place(event)];
    const next = Math.min(30, Math.max(1, k * Math.exp(-event.deltaY / 200)));
    const moved = (offset, share) => Math.min(0, Math.max(1 - next, share - ((share - offset) * next) / k));
    root.zoom = { k: next, x: moved(x, px / root.clientWidth), y: moved(y, py / (data.height - shown.top)) };
    render();
  };
  root.style.minHeight = `${data.height}px`;
  root.watcher?.disconnect();
  let width;
  root.watcher = new ResizeObserver(() => width !== root.clientWidth && (width = root.clientWidth) && render());
  // Below the fold, it lets the rest of the page be drawn first.
  clearTimeout(root.timer);
  root.timer = setTimeout(() => root.watcher.observe(root), root.getBoundingClientRect().top > innerHeight ? 400 : 0);
  return () => (clearTimeout(root.timer), root.watcher.disconnect());
}
