// Keeps the workspace's cookie and writes the settings into the address bar.
// Replacing the history entry, which st.query_params cannot do, leaves Back to mean "last page".
export default function ({ data }) {
  document.cookie = data.cookie;
  const url = new URL(window.location.href);
  for (const [name, value] of Object.entries(data.query)) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  if (url.href !== window.location.href) {
    window.history.replaceState(window.history.state, "", url);
  }
}
