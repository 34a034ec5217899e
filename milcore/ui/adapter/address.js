// Keeps the address bar and the screen equal. A choice replaces the history entry, and a link adds
// one. Streamlit follows the address on a popstate only, so a link is a pushState and a popstate.
const state = (window.milcoreAddress ??= {
  visit: "", // a random name for the latest move to an address
  answered: "", // the latest visit that the server has answered; a program that drives the app waits on it
  path: location.pathname,
  scrolls: {}, // by path, how far its page was scrolled
  carried: "", // "?" and the part of the query that a move to another page takes along
});

const here = () => location.pathname + location.search;
const main = () => document.querySelector(':--main');

// Back from Inspect, scroll to where the page was left. It grows as it is drawn, so keep trying for
// five seconds, unless the user acts first.
function restoreScroll() {
  const top = state.scrolls[location.pathname], until = Date.now() + 5000;
  state.restoring = top && setInterval(() => {
    main()?.scrollTo(0, top);
    if (Date.now() > until) stopRestoring();
  }, 100);
}

function stopRestoring() {
  clearInterval(state.restoring);
  state.restoring = 0;
}

// Streamlit repeats the last popstate's query with every later run. A new `visit`, seen by its
// listener alone, tells the server that this one is a move.
function follow(address) {
  if (address !== here()) history.pushState({}, "", address);
  const url = new URL(location.href);
  url.searchParams.set("visit", (state.visit = Math.random().toString(36).slice(2)));
  history.replaceState({}, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  history.replaceState({}, "", address);
  stopRestoring();
  if (state.path.endsWith("/inspect") && state.path !== location.pathname) restoreScroll();
  state.path = location.pathname;
}

// The address of the page that a click leads to, or null. The logo, and a link without a query as
// in the navigation bar, take this screen's data and settings along.
function destination(event) {
  if (event.target.closest?.(':--logo')) return state.base + state.carried;
  const link = event.composedPath().find((node) => node.tagName === "A" && node.href);
  if (!link || link.download) return null;
  const url = new URL(link.href);
  if (url.origin !== location.origin || url.hash) return null;
  if (!state.pages.includes(url.pathname.slice(state.base.length))) return null;
  if (!url.search || link.dataset.carries) {
    link.dataset.carries = url.search = state.carried;
    link.href = url.href; // for "Open in new tab" and "Copy link"
  }
  return url.pathname + url.search;
}

function listen() {
  addEventListener("scroll", (event) => {
    if (event.target === main() && !state.restoring) state.scrolls[state.path] = event.target.scrollTop;
  }, true);
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, stopRestoring, { capture: true, passive: true });
  }
  addEventListener("popstate", (event) => {
    if (!event.isTrusted) return;
    document.activeElement.blur(); // or Streamlit shows a focused widget beside the one that replaces it
    follow(here());
  });
  addEventListener("pointerdown", destination, true);
  addEventListener("click", (event) => {
    const address = destination(event);
    if (!address) return;
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(address);
    stopRestoring();
    main()?.scrollTo(0, 0);
    // On a phone the sidebar is the menu, and would go on covering the page.
    if (innerWidth < 768) document.querySelector(':--sidebar:not([aria-expanded=false]) :--sidebar-collapse button')?.click();
  }, true);
}

// `data` comes from BrowserSession.publish, with each run of the script.
export default function ({ data }) {
  if (!state.session) listen();
  const reconnected = state.session && state.session !== data.session;
  if (data.turn === state.turn && !reconnected) return;
  Object.assign(state, { session: data.session, turn: data.turn, pages: data.pages });
  state.base = location.pathname.replace(/[^/]*$/, "");
  if (reconnected) return follow(here()); // a restarted server was sent an old query
  if (data.visit !== state.visit) return; // an answer to an earlier address
  Object.assign(state, { carried: data.carried, answered: data.visit });
  if (location.pathname !== state.base + data.address.split("?")[0]) return;
  history.replaceState({}, "", state.base + data.address);
  if (data.leaving !== null) follow(state.base + data.leaving);
}
