// Making elements. Users' text reaches the page only as text nodes and attribute values, never as HTML.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const isSvg = tag === "svg" || tag === "line";
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Tell the style sheet how tall the header and the footer are, so that they never cover the focused element. */
export function measureBars() {
  for (const bar of document.querySelectorAll("header, footer")) {
    document.documentElement.style.setProperty(`--${bar.localName}`, `${bar.offsetHeight}px`);
  }
}

const ARTICLE_PADDING = 14;

export function isInView(article) {
  const { top, bottom } = article.getBoundingClientRect(), header = document.querySelector("header").getBoundingClientRect();
  return bottom > Math.max(header.bottom, 0) + ARTICLE_PADDING && top < innerHeight;
}

/** Show a message in the footer, where a screen reader announces it. */
export function say(...parts) {
  byId("status").replaceChildren(...parts);
  measureBars();
}

/** Ask in a dialog. `answers` maps keys to button labels. Resolves to the chosen key, or to "" for Cancel. */
export function ask(question, answers) {
  const buttons = Object.entries(answers).map(([value, label]) => make("button", { value }, label));
  const cancel = make("button", { value: "", autofocus: "" }, "Cancel");
  const dialog = make("dialog", { "aria-labelledby": "question" }, make("p", { id: "question" }, question), ...buttons, cancel);
  for (const button of [...buttons, cancel]) button.onclick = () => dialog.close(button.value);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}
