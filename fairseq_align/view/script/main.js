// Starting the page, and passing on the browser's events.
import { isEditor } from "./article.js";
import { setUpControls, showControls, showProgress } from "./controls.js";
import { byLine } from "./data.js";
import { isInView } from "./dom.js";
import { onKey } from "./keys.js";
import { articleOf, draw, go, goTo, rememberLine, scrollToPair, showAddress, showCorrections, showTranslations, state } from "./list.js";
import { focusOn } from "./moving.js";
import { choose, light, placeOf } from "./pointing.js";

const PRINTED_WIDTH = 650, SCROLL_PAUSE_MS = 150;
let width = innerWidth, scrolling;

/** When the pair in the address has scrolled out of view, put the first visible pair there instead. */
function followScroll() {
  // In a small window the header scrolls away, so using its controls scrolls the page to the top.
  const header = document.querySelector("header");
  if (getComputedStyle(header).position === "static" && header.contains(document.activeElement) && header.getBoundingClientRect().bottom > 0) return;
  const articles = [...document.querySelectorAll("article")], current = articleOf(state.line) ?? articles[0], seen = articles.find(isInView);
  if (seen && !isInView(current)) rememberLine(seen.dataset.line);
}

const listeners = {
  keydown: onKey,
  popstate: showAddress,
  showing: showControls,
  mouseover: ({ target }) => light(placeOf(target)),
  focusin({ target }) {
    light(placeOf(target));
    const line = target.closest?.("article")?.dataset.line;
    if (line && line !== state.line) rememberLine(line);
  },
  click(event) {
    const { target, shiftKey } = event, place = placeOf(target);
    if (place) choose(place, shiftKey);
    const stop = place && target.closest(isEditor(place.picture) ? ".word, td" : ".word");
    if (stop) focusOn(stop, !stop.matches("td")); // a matrix must not scroll while the user taps its cells
    if (target.matches?.(".correct")) go({ view: "correct-0", line: target.closest("article").dataset.line });
    if (target.matches?.("a.line")) {
      event.preventDefault();
      goTo(byLine.get(Number(target.closest("article").dataset.line)));
    }
  },
  corrected({ detail }) {
    showCorrections(detail);
    showProgress();
    showTranslations();
  },
  scroll() {
    clearTimeout(scrolling);
    scrolling = setTimeout(followScroll, SCROLL_PAUSE_MS);
  },
  resize() {
    if (width === innerWidth) return; // a phone's height changes as it scrolls
    width = innerWidth;
    draw();
    if (state.line) scrollToPair();
    if (placeOf(document.activeElement) && articleOf(state.line)?.contains(document.activeElement)) focusOn(document.activeElement);
  },
  beforeprint: () => draw(PRINTED_WIDTH),
  afterprint: () => draw(),
};

for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener);
history.scrollRestoration = "manual";
setUpControls();
showProgress();
showAddress();
