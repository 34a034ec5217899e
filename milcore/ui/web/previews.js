// Shows a gallery for the values that the sliders have now, also in the middle of a drag, without
// waiting for the page. `previews.py` serves them. What the page itself sends always wins.
const HELD = 40;
const REST = 600; // milliseconds for which a page is left in peace before its neighbours are fetched

function sliderWord(label) {
  const sliders = document.querySelectorAll(':--sidebar input[type="range"]');
  return [...sliders].find((one) => one.ariaLabel === label)?.ariaValueText;
}

// The other values that the sliders have been moved to, if those are on offer.
function moved({ others }) {
  return others.find(({ at }) => Object.entries(at).every(([label, word]) => sliderWord(label) === word));
}

function hold(held, name, grid) {
  held.delete(name);
  held.set(name, grid);
  if (held.size > HELD) held.delete(held.keys().next().value);
}

// One request at a time: for the sliders' values first, and then for their neighbours.
async function fetchNext(tab) {
  const { held, now } = tab;
  if (tab.fetching || !now) return;
  const wanted = moved(now.offer);
  const next = (wanted ? [wanted] : now.offer.others.filter(({ near }) => near && now.rested))
    .find(({ name }) => !held.has(name) && !now.asked.has(name));
  if (!next) return;
  now.asked.add(next.name);
  tab.fetching = true;
  const answer = await fetch(now.offer.address + next.name).catch(() => null);
  const grid = answer?.status === 200 && (await answer.json().catch(() => null));
  if (grid) hold(held, next.name, grid);
  tab.fetching = false;
  update(tab);
}

function update(tab) {
  const { held, now } = tab;
  if (!now) return;
  const wanted = moved(now.offer);
  const grid = wanted ? (held.get(wanted.name) ?? now.shown ?? now.own) : now.own;
  if (grid !== now.shown) now.draw((now.shown = grid), grid !== now.own);
  fetchNext(tab);
}

function install() {
  const tab = { held: new Map() };
  const watched = { subtree: true, attributeFilter: ["aria-valuetext"] };
  new MutationObserver(() => update(tab)).observe(document.body, watched);
  return tab;
}

// Calls draw(grid, early) now and as the sliders move, until the function returned is called.
function followSliders(own, offer, draw) {
  const tab = (window.milcorePreviews ??= install());
  const now = (tab.now = { own, offer, draw, asked: new Set() });
  hold(tab.held, offer.name, own);
  update(tab);
  setTimeout(() => ((now.rested = true), fetchNext(tab)), REST);
  return () => tab.now === now && (tab.now = null);
}
