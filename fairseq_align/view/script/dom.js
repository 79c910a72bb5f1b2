// Making elements. Users' text only ever reaches the page as text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "line";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Tell the style how tall the two bars are, so that whatever takes the focus stays clear of them. */
export function measureBars() {
  for (const bar of document.querySelectorAll("header, footer")) {
    document.documentElement.style.setProperty(`--${bar.localName}`, `${bar.offsetHeight}px`);
  }
}

const BLANK_EDGE = 14;

export function isInView(article) {
  const { top, bottom } = article.getBoundingClientRect(), header = document.querySelector("header").getBoundingClientRect();
  return bottom > Math.max(header.bottom, 0) + BLANK_EDGE && top < innerHeight;
}

/** Say something in the footer, where a screen reader announces it. */
export function say(...parts) {
  byId("status").replaceChildren(...parts);
  measureBars();
}
