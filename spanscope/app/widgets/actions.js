// Sends the clicks and keys on elements with a `data-action` attribute to actions.py, which documents the protocol.

const AUTOSAVE_DELAY_MS = 700;
const MAX_NAVIGATION_DELAY_MS = 3000;
const SLOW_RUN_MS = 500;
const STEP_BY_KEY = { ArrowLeft: "-1", ArrowRight: "1" };

// Page-wide state, which outlives each mounted component.
const page = (window.spanscopePage ??= installPageListeners());

function installPageListeners() {
  const state = { lastEventId: 0, isFocusFromKeyboard: false, autosaveTimer: null, lastEditTime: 0 };
  deferNavigationAfterEdits(state);
  markSlowRuns();
  addEventListener("pointerdown", () => (state.isFocusFromKeyboard = false), true);
  addEventListener("keydown", (event) => void (state.isFocusFromKeyboard ||= event.key === "Tab"), true);
  addEventListener("click", ({ target }) => {
    const format = target.closest("[data-image-format]")?.dataset.imageFormat;
    const plot = format && target.closest("[class*=st-key-attention]").querySelector(".js-plotly-plot");
    if (plot) window.Plotly.downloadImage(plot, { format, filename: "attention", scale: 2 });
  });
  // Streamlit commits a text area only on blur or Ctrl+Enter, so Back or a reload would lose its text.
  addEventListener("input", ({ target }) => {
    if (!target.matches(".st-key-autosave textarea")) return;
    const commit = new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true });
    clearTimeout(state.autosaveTimer);
    state.autosaveTimer = setTimeout(() => target.dispatchEvent(commit), AUTOSAVE_DELAY_MS);
  });
  return state;
}

function observeScriptState(callback) {
  const app = document.querySelector("[data-testid=stApp]");
  const observer = new MutationObserver(() => callback(app.dataset.testScriptState));
  observer.observe(app, { attributeFilter: ["data-test-script-state"] });
}

// layout.css fades outdated elements only during a slow run, because each fade needs a compositor layer.
function markSlowRuns() {
  let timer = null;
  observeScriptState((scriptState) => {
    if (scriptState !== "notRunning") {
      timer ??= setTimeout(() => document.body.classList.add("ss-slow-run"), SLOW_RUN_MS);
      return;
    }
    clearTimeout(timer);
    timer = null;
    document.body.classList.remove("ss-slow-run");
  });
}

// A change of page stops the current run and drops the page's widget values, so it must wait for an edit's rerun.
function deferNavigationAfterEdits(state) {
  let runStartTime = 0;
  let pendingLink = null;

  function followPendingLink() {
    const link = pendingLink;
    pendingLink = null;
    state.lastEditTime = 0;
    link?.click();
  }

  observeScriptState((scriptState) => {
    if (scriptState === "running") runStartTime = performance.now();
    else if (scriptState === "notRunning" && runStartTime > state.lastEditTime) followPendingLink();
  });

  addEventListener("input", ({ target }) => {
    if (target.matches("[data-testid=stMain] :not([role=combobox])")) state.lastEditTime = performance.now();
  });

  function deferClick(event) {
    const link = event.target.closest("[data-testid=stTopNavLink]");
    if (!link || !state.lastEditTime || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    pendingLink = link;
    setTimeout(() => pendingLink === link && followPendingLink(), MAX_NAVIGATION_DELAY_MS);
  }
  addEventListener("click", deferClick, true);
}

// Whether the arrow key of `event` belongs to the browser or to the focused control.
function isArrowKeyReserved({ target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (altKey || ctrlKey || metaKey || shiftKey || target.closest("[aria-modal=true]")) return true;
  if (target.matches("[role=combobox]")) return target.ariaExpanded === "true";
  if (target.matches("textarea, input:not([type=checkbox], [type=radio])")) return target.value !== "";
  return page.isFocusFromKeyboard && target.closest("[role=tablist], [role=radiogroup], canvas") !== null;
}

export default function ({ data, parentElement, setStateValue }) {
  // Streamlit calls this function again whenever `data` changes.
  const instance = (parentElement.spanscopeActions ??= { events: [] });
  instance.events = instance.events.filter((event) => event.id > data.acknowledged);
  instance.controller?.abort();
  instance.controller = new AbortController();
  const options = { capture: true, signal: instance.controller.signal };

  function sendAction(action, value) {
    page.lastEventId = Math.max(page.lastEventId + 1, data.acknowledged + 1, Date.now());
    instance.events = [...instance.events, { id: page.lastEventId, action, value, subject: data.subject }];
    if (data.subject) page.lastEditTime = performance.now();
    setStateValue("events", instance.events);
  }

  function findActionElement(target) {
    const element = target.closest?.("[data-action]");
    return element && data.actions.includes(element.dataset.action) ? element : null;
  }

  function submitInput({ target }) {
    if (!findActionElement(target)?.matches("input") || !target.value.trim()) return;
    sendAction(target.dataset.action, target.value);
    target.value = ""; // At once, so that the next keystroke starts a new value.
  }

  function handleClick({ target }) {
    const { cursor, datum } = target.__data__ ?? {}; // Vega attaches its scene graph item to each SVG element.
    if (cursor === "pointer" && datum.chart_name && data.actions.includes("chart")) {
      sendAction("chart", JSON.stringify([datum.chart_name, datum.key, datum.is_label ?? false]));
    }
    const element = findActionElement(target);
    const isSelectingText = element?.matches("tr") && element.contains(getSelection().anchorNode) && `${getSelection()}`;
    if (!element || element.matches("input") || isSelectingText) return;
    sendAction(element.dataset.action, element.dataset.value ?? "");
    if (element.matches("tr")) document.querySelector(".ss-question")?.scrollIntoView({ block: "center" });
  }

  function handleKey(event) {
    if (event.key === "Enter" && !event.isComposing) submitInput(event);
    if (event.key in STEP_BY_KEY && data.actions.includes("step") && !isArrowKeyReserved(event)) {
      event.preventDefault();
      event.stopPropagation();
      sendAction("step", STEP_BY_KEY[event.key]);
    }
  }

  addEventListener("click", handleClick, options);
  addEventListener("keydown", handleKey, options);
  addEventListener("focusout", submitInput, options);
  return () => instance.controller.abort();
}
