// A grid of cards, each with one or more drawings that are buttons. A drawing is HTML from
// viz/faces, which escapes users' text. All other text is only ever set as text.
function element(tag, className, text) {
  const node = document.createElement(tag);
  node.className = className;
  if (text) node.textContent = node.title = text;
  return node;
}

// Where on the picture a click fell, from 0 to 1; null for the keyboard and for the margins.
function spot(event, image) {
  if (!event.detail || !image) return null;
  const box = image.getBoundingClientRect();
  const zoom = Math.min(box.width / image.naturalWidth, box.height / image.naturalHeight);
  const x = 0.5 + (event.clientX - box.left - box.width / 2) / (zoom * image.naturalWidth);
  const y = 0.5 + (event.clientY - box.top - box.height / 2) / (zoom * image.naturalHeight);
  return x >= 0 && x < 1 && y >= 0 && y < 1 ? [x, y] : null;
}

function panelOf(panel, description, onClick) {
  const frame = element(onClick ? "button" : "div", "panel");
  const drawing = frame.appendChild(element("div", "drawing"));
  drawing.innerHTML = panel.html;
  const image = drawing.querySelector("img");
  if (image) image.alt = [description, panel.label].filter(Boolean).join(", ");
  if (image && panel.original) {
    const bare = Object.assign(document.createElement("template"), { innerHTML: panel.original });
    const [mapped, original] = [image.src, bare.content.querySelector("img").src];
    frame.onpointerenter = (event) => event.pointerType === "mouse" && (image.src = original);
    frame.onpointerleave = () => (image.src = mapped);
  }
  if (panel.label) {
    const label = element("span", "label", panel.label);
    if (panel.colour) label.style.borderLeft = `4px solid ${panel.colour}`;
    frame.append(label);
  }
  const instance = (event) => event.target.closest("[data-instance]")?.dataset.instance ?? null;
  if (onClick) frame.onclick = (event) => onClick(spot(event, image), JSON.parse(instance(event)));
  return frame;
}

// Scroll a long drawing, and not the page, to its chosen instance.
function reveal(chosen) {
  const drawing = chosen?.closest(".drawing");
  if (!drawing) return;
  const [inner, outer] = [chosen.getBoundingClientRect(), drawing.getBoundingClientRect()];
  if (inner.bottom > outer.bottom) drawing.scrollTop += inner.top - outer.top - outer.height / 3;
}

function draw(data, parentElement, onClick) {
  const grid = element("div", `grid ${data.size}`);
  grid.style.setProperty("--aspect", data.aspect);
  grid.classList.toggle("wide", Boolean(data.least));
  grid.style.setProperty("--least", `${data.least}px`);
  data.cards.forEach((card, index) => {
    const figure = element("figure", "card");
    figure.style.setProperty("--panels", Math.min(card.panels.length, data.least ? 3 : 4));
    card.panels.forEach((panel, place) => {
      const click = (at, instance) => onClick({ card: index, panel: place, at, instance });
      figure.append(panelOf(panel, card.title, onClick && click));
    });
    if (card.credit) figure.title = card.credit;
    const caption = element("figcaption", "");
    caption.append(element("span", /^\d+$/.test(card.title) ? "title number" : "title", card.title));
    if (card.note) caption.append(element("span", `note ${card.tone}`, card.note));
    figure.append(caption);
    if (card.remark) figure.append(element("div", "remark", card.remark));
    grid.append(figure);
  });
  const root = element("div", "gallery");
  root.append(grid);
  const credits = [...new Set(data.cards.map((card) => card.credit).filter(Boolean))];
  if (credits.length) {
    const details = root.appendChild(element("details", "credits"));
    const names = new Set(credits.map((credit) => credit.split(", http")[0]));
    details.append(element("summary", "", `Credits: ${[...names].join(", ")}`));
    details.append(...credits.map((credit) => element("div", "", credit)));
  }
  parentElement.querySelector(".gallery")?.remove();
  parentElement.append(root);
  requestAnimationFrame(() => reveal(root.querySelector("[data-chosen]")));
}

export default function ({ data, parentElement, setTriggerValue }) {
  const onClick = data.clickable && ((click) => setTriggerValue("clicked", click));
  if (!data.previews) return draw(data.grid, parentElement, onClick);
  return followSliders(data.grid, data.previews, (grid, early) => {
    draw(grid, parentElement, onClick);
    parentElement.host.toggleAttribute("data-early", early);
  });
}
