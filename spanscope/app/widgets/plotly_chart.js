// The browser side of plotly_chart.py. server.py serves plotly.min.js from the Python package.

const PLOTLY_URL = "/plotly/plotly.min.js";
const FULL_SCREEN_BUTTON = {
  name: "Full screen",
  icon: { width: 20, height: 20, path: "M0 0h8v2H2v6H0zM20 0v8h-2V2h-6V0zM0 20v-8h2v6h6v2zM20 20h-8v-2h6v-6h2z" },
  click: (plot) => (document.fullscreenElement ? document.exitFullscreen() : plot.requestFullscreen()),
};
const ZOOM_CONFIG = {
  displaylogo: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d", FULL_SCREEN_BUTTON]],
};
const WARM_UP_FIGURE = {
  data: [{ type: "heatmap", x: ["a"], y: ["b"], z: [[0]] }, { type: "bar", x: ["a"], y: [1], yaxis: "y2" }],
  layout: { showlegend: true, xaxis: { rangeslider: { visible: true } } },
};
let plotlyLoaded;

function loadPlotly() {
  return (plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: PLOTLY_URL, onload, onerror }));
  }));
}

// Drawing a detached figure compiles Plotly's code before a visible figure needs it.
async function warmUp() {
  if (plotlyLoaded) return;
  await loadPlotly();
  Plotly.purge(await Plotly.newPlot(document.createElement("div"), WARM_UP_FIGURE));
}

function draw(plot) {
  const style = getComputedStyle(plot);
  const getThemeColor = (name) => style.getPropertyValue(`--st-${name}-color`);
  const [text, background, border] = ["text", "background", "border"].map(getThemeColor);
  const { clientWidth: width, clientHeight: height, input } = plot;
  const signature = [input.figure, width, height, text].join();
  if (!width || signature === plot.signature) return;
  plot.signature = signature;

  const { data, layout } = JSON.parse(input.figure);
  const font = { family: style.fontFamily, color: text };
  const axis = { gridcolor: border, zerolinecolor: border };
  const theme = { font, paper_bgcolor: background, plot_bgcolor: background, xaxis: axis, yaxis: axis };
  theme.hoverlabel = { font, bgcolor: background, bordercolor: border };
  const config = input.hasZoomButtons ? ZOOM_CONFIG : { displayModeBar: false };
  // A pan or zoom lasts until the figure changes.
  Plotly.react(plot, data, { ...layout, width, height, template: { layout: theme }, uirevision: input.figure }, config);
}

// Streamlit calls this function again whenever `data` or the theme changes.
export default async function ({ data, parentElement }) {
  if (!data.figure) return void setTimeout(warmUp, data.preloadDelay);
  const plot = (parentElement.plot ??= parentElement.appendChild(document.createElement("div")));
  plot.input = data;
  plot.style.height = `${data.height}px`;
  await loadPlotly();
  draw(plot);
  if (!plot.observer) (plot.observer = new ResizeObserver(() => draw(plot))).observe(plot);
  return () => {
    if (plot.isConnected) return; // Streamlit also cleans up a call that newer `data` superseded.
    plot.observer.disconnect();
    Plotly.purge(plot);
  };
}
