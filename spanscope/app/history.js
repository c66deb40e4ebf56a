// Streamlit pushes one history entry for a change of query and another for a change of page.
// Push once per user input and replace after that, so that Back undoes one action.
if (!window.spanscopeHistory) {
  window.spanscopeHistory = true;
  const pushState = history.pushState.bind(history);
  let hasNewInput = true;
  for (const type of ["pointerdown", "click", "keydown", "input", "popstate"]) {
    addEventListener(type, () => (hasNewInput = true), true);
  }
  history.pushState = (...entry) => {
    hasNewInput ? pushState(...entry) : history.replaceState(...entry);
    hasNewInput = false;
  };
}
