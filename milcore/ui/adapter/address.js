// Keeps the address bar and the screen equal. A choice replaces the history entry, and a link adds
// one. Streamlit follows the address on a popstate only, so a link is a pushState and a popstate.
const here = () => location.pathname + location.search;

const main = () => document.querySelector(':--main');

// Back from Inspect, scroll to where the page was left. It grows as it is drawn, so keep trying for
// five seconds, unless the user acts first.
function restoreScroll(tab) {
  const top = tab.scrolls[location.pathname], until = Date.now() + 5000;
  tab.restoring = top && setInterval(() => {
    main()?.scrollTo(0, top);
    if (Date.now() > until) stopRestoring(tab);
  }, 100);
}

function stopRestoring(tab) {
  clearInterval(tab.restoring);
  tab.restoring = 0;
}

// Streamlit repeats the last popstate's query with every later run. A new `visit`, seen by its
// listener alone, tells the server that this one is a move.
function follow(tab, address) {
  if (address !== here()) history.pushState({}, "", address);
  const url = new URL(location.href);
  url.searchParams.set("visit", (tab.visit = Math.random().toString(36).slice(2)));
  history.replaceState({}, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  history.replaceState({}, "", address);
  stopRestoring(tab);
  if (tab.path.endsWith("/inspect") && tab.path !== location.pathname) restoreScroll(tab);
  tab.path = location.pathname;
}

// A link to one of the pages. Without a query, as in the navigation bar, it takes this screen's
// data and settings along.
function target(event, tab) {
  const link = event.composedPath().find((node) => node.tagName === "A" && node.href);
  if (!link || link.download) return null;
  const url = new URL(link.href);
  if (url.origin !== location.origin || url.hash) return null;
  if (!tab.pages.includes(url.pathname.slice(tab.base.length))) return null;
  if (!url.search || link.dataset.carries) {
    link.dataset.carries = url.search = tab.carried;
    link.href = url.href;
  }
  return url.pathname + url.search;
}

function install() {
  const tab = { visit: "", answered: "", path: location.pathname, scrolls: {} };
  addEventListener("scroll", (event) => {
    if (event.target === main() && !tab.restoring) tab.scrolls[tab.path] = event.target.scrollTop;
  }, true);
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => stopRestoring(tab), { capture: true, passive: true });
  }
  addEventListener("popstate", (event) => event.isTrusted && follow(tab, here()));
  addEventListener("pointerdown", (event) => target(event, tab), true);
  addEventListener("click", (event) => {
    const address = target(event, tab);
    if (!address) return;
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(tab, address);
    stopRestoring(tab);
    main()?.scrollTo(0, 0);
    // On a phone the sidebar is the menu, and would go on covering the page.
    if (innerWidth < 768) document.querySelector(':--sidebar:not([aria-expanded=false]) :--sidebar-collapse button')?.click();
  }, true);
  return tab;
}

export default function ({ data }) {
  const tab = (window.milcoreTab ??= install());
  const reconnected = tab.session && tab.session !== data.session;
  if (data.turn === tab.turn && !reconnected) return;
  Object.assign(tab, { session: data.session, turn: data.turn, pages: data.pages });
  tab.base = location.pathname.replace(/[^/]*$/, "");
  if (reconnected) return follow(tab, here()); // a restarted server was sent an old query
  if (data.visit !== tab.visit) return; // an answer to an earlier address
  Object.assign(tab, { carried: data.carried, answered: data.visit });
  if (location.pathname !== tab.base + data.address.split("?")[0]) return;
  history.replaceState({}, "", tab.base + data.address);
  if (data.leaving !== null) follow(tab, tab.base + data.leaving);
}
