// Shows a gallery for the values that the sliders have now, also in the middle of a drag, without
// waiting for the page. prefetch.py serves them. What the page itself sends always wins.
const MOST_CACHED = 40; // galleries: every stop of three sliders, with some to spare
const PREFETCH_DELAY = 600; // milliseconds for the page's own pictures, before its neighbours are fetched

// `cache` holds galleries by name, oldest first. `current` is the gallery that follows the sliders.
const previews = (window.milcorePreviews ??= { cache: new Map(), current: null, fetching: false });

function sliderText(label) {
  const sliders = document.querySelectorAll(':--sidebar input[type="range"]');
  return [...sliders].find((one) => one.ariaLabel === label)?.ariaValueText;
}

// The other values that the sliders have been moved to, if those are on offer.
function moved({ others }) {
  return others.find(({ at }) => Object.entries(at).every(([label, text]) => sliderText(label) === text));
}

function remember(name, grid) {
  const { cache } = previews;
  cache.delete(name);
  cache.set(name, grid);
  if (cache.size > MOST_CACHED) cache.delete(cache.keys().next().value);
}

// One request at a time: for the sliders' values first, and then for their neighbours.
async function fetchNext() {
  const { cache, current } = previews;
  if (previews.fetching || !current) return;
  const wanted = moved(current.offer);
  const next = (wanted ? [wanted] : current.offer.others.filter(({ near }) => near && current.prefetches))
    .find(({ name }) => !cache.has(name) && !current.asked.has(name));
  if (!next) return;
  current.asked.add(next.name);
  previews.fetching = true;
  const answer = await fetch(current.offer.address + next.name).catch(() => null);
  const grid = answer?.status === 200 && (await answer.json().catch(() => null));
  if (grid) remember(next.name, grid);
  previews.fetching = false;
  update();
}

function update() {
  const { cache, current } = previews;
  if (!current) return;
  const wanted = moved(current.offer);
  const grid = wanted ? (cache.get(wanted.name) ?? current.shown ?? current.own) : current.own;
  if (grid !== current.shown) current.draw((current.shown = grid), grid !== current.own);
  fetchNext();
}

// Calls draw(grid, early) now and as the sliders move, until the function returned is called.
function followSliders(own, offer, draw) {
  previews.observer ??= new MutationObserver(update);
  previews.observer.observe(document.body, { subtree: true, attributeFilter: ["aria-valuetext"] });
  const current = (previews.current = { own, offer, draw, asked: new Set() });
  remember(offer.name, own);
  update();
  setTimeout(() => {
    current.prefetches = true;
    fetchNext();
  }, PREFETCH_DELAY);
  return () => previews.current === current && (previews.current = null);
}
