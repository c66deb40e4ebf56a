"""Checks the text layout of the Vega charts on a browser page."""

_LIST_ERRORS = """() => [...document.querySelectorAll("svg.marks")].flatMap((svg) => {
  const bounds = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")]
    .filter((text) => text.textContent && text.getAttribute("opacity") !== "0")
    .map((text) => ({ text, box: text.getBoundingClientRect() }));
  const clipped = texts.filter(({ box }) =>
    box.left < bounds.left - 1 || box.right > bounds.right + 1 ||
    box.top < bounds.top - 2 || box.bottom > bounds.bottom + 2);
  // A line's box includes its leading, and the box of rotated text is mostly empty.
  const upright = texts.filter(({ text }) => !text.getAttribute("transform").includes("rotate"));
  const overlapping = upright.filter(({ box }, index) => upright.slice(0, index).some((other) =>
    box.left < other.box.right && other.box.left < box.right &&
    box.top + 5 < other.box.bottom && other.box.top + 5 < box.bottom));
  return [...clipped.map(({ text }) => `clipped: ${text.textContent}`),
          ...overlapping.map(({ text }) => `overlapping: ${text.textContent}`)];
})"""


def list_layout_errors(page):
    """Return a message for each text that extends beyond its chart or overlaps another text."""
    return page.evaluate(_LIST_ERRORS)
