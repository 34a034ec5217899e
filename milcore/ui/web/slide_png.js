// Any chart as a figure for a talk: a PNG the size of a slide. Only the browser can draw the chart,
// so it sends the pixels to widgets/charts.py, where export/sheet.py lays them out. Components that
// draw their own charts call `window.slidePng.request`.
const SCALE = 2;
const SIZE = [916, 425]; // in CSS pixels: at twice this size, a chart fills a sheet
const LABEL = "Figure for a talk (PNG)";

function save(href, download) {
  Object.assign(document.createElement("a"), { href, download }).click();
}

// `source` gives the chart as an image's address. It goes to the server as a PNG on the theme's paper.
async function request({ name, title, about = "", credits = [], look }, source) {
  const chart = new Image();
  chart.src = await source();
  await chart.decode();
  const width = SCALE * SIZE[0];
  const height = Math.round((width * chart.height) / chart.width);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: look.paper });
  pen.fillRect(0, 0, width, height);
  pen.drawImage(chart, 1, 1, width - 1, height - 1); // the first pixel gives the paper's colour
  window.slidePng.send("chart", { name, title, about, credits, png: canvas.toDataURL("image/png") });
}

function fromPlotly(plot) {
  const { name, title, about } = plot.layout.meta;
  const style = getComputedStyle(document.querySelector(':--app'));
  const look = { paper: style.backgroundColor };
  // A picture has no web font, and labels must be measured in the font that they are drawn in.
  const layout = JSON.parse(JSON.stringify(plot.layout, (key, value) => (key === "family" ? "sans-serif" : value)));
  if (plot.querySelector(".gtitle")?.textContent) layout.margin.t = 14;
  layout.title = { text: "" };
  const options = { format: "png", width: SIZE[0], height: Math.max(SIZE[1], plot.layout.height - 140), scale: SCALE };
  request({ name, title, about, look }, () => window.Plotly.toImage(structuredClone({ data: plot.data, layout }), options));
}

// Plotly takes no button from Python, and redraws its bar, so one is added when the bar is needed.
function addButton(event) {
  const plot = event.target.closest?.(".js-plotly-plot");
  const camera = plot?.layout?.meta?.name && plot.querySelector(".modebar-btn");
  if (!camera || plot.querySelector(".talk")) return;
  const button = camera.cloneNode(true);
  button.classList.add("talk");
  button.dataset.title = button.ariaLabel = LABEL;
  button.querySelector("svg").setAttribute("viewBox", "0 0 16 16");
  const screen = button.querySelector("path");
  screen.removeAttribute("transform");
  screen.setAttribute("d", "M0 1h16v10H9v2l3 2v1l-4-2-4 2v-1l3-2v-2H0zM2 3v6h12V3z");
  button.onclick = () => fromPlotly(plot);
  camera.after(button);
}

// On a touch screen, app.css shows the tools of the chart that has the focus. A swipe has no pointerup.
function focusOnTap(event) {
  const plot = event.pointerType === "touch" && event.target.closest?.(".js-plotly-plot");
  if (plot) Object.assign(plot, { tabIndex: -1 }).focus({ preventScroll: true });
}

export default function ({ data, setTriggerValue }) {
  if (!window.slidePng) {
    for (const type of ["pointerover", "focusin"]) addEventListener(type, addButton, true);
    addEventListener("pointerup", focusOnTap, true);
  }
  if (data.sheet && data.sheet.id !== window.slidePng?.saved) save(data.sheet.png, data.sheet.name);
  window.slidePng = { request, save, SIZE, send: setTriggerValue, saved: data.sheet?.id };
}
