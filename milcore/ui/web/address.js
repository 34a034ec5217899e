// Names Inspect's bag in the address bar, and reports the browser's Back and Forward.
// Only a jump to another bag's explanation adds a history entry: stepping and clicking do not.
export default function ({ data, parentElement, setTriggerValue }) {
  const url = new URL(window.location.href);
  if (!url.pathname.endsWith("/inspect")) return undefined;
  for (const [name, value] of Object.entries(data.query)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  if (!parentElement.travelling || data.arrivals !== parentElement.arrivals) {
    const jumped = data.depth > parentElement.depth && !parentElement.travelling;
    window.history[jumped ? "pushState" : "replaceState"](window.history.state, "", url);
    Object.assign(parentElement, { depth: data.depth, arrivals: data.arrivals, travelling: false });
  }
  const report = () => {
    if (window.location.pathname !== url.pathname) return;
    parentElement.travelling = true;
    setTriggerValue("moved", Object.fromEntries(new URLSearchParams(window.location.search)));
  };
  window.removeEventListener("popstate", parentElement.report);
  window.addEventListener("popstate", (parentElement.report = report));
  return () => window.removeEventListener("popstate", parentElement.report);
}
