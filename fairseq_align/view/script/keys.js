// The keyboard.
import { isEditor } from "./article.js";
import { toggleCorrecting, travelWith } from "./controls.js";
import { isDone, redo, setDone, undo } from "./corrections.js";
import { byId, isInView } from "./dom.js";
import { focusPair, goTo, pairAfter, startSystem, turn } from "./list.js";
import { focusOn, move } from "./moving.js";
import { choose, pin, placeOf } from "./pointing.js";

/** Mark the pair as done and go on to the next, or take that back. One that is out of sight is only shown. */
function toggleDone(node) {
  const picture = node.closest?.("section");
  if (!picture || !isEditor(picture)) return;
  if (!isInView(picture)) return picture.closest("article").scrollIntoView();
  const { pair, start } = picture, next = !isDone(pair) && pairAfter(pair);
  pin(null);
  setDone(pair, start, !isDone(pair));
  if (next) goTo(next, false);
}

/** On a keyboard without Latin letters, a key counts by its place. */
const keyName = ({ key, code }) => (/^[^\0-\x7f]$/.test(key) && code.startsWith("Key") ? code[3].toLowerCase() : key);

function actionFor(event) {
  const { target, ctrlKey, metaKey, altKey, shiftKey } = event, key = keyName(event), isTyping = target.matches?.("#search");
  if (altKey) return null;
  if (ctrlKey || metaKey) {
    const history = isTyping ? {} : { z: () => travelWith(shiftKey ? redo : undo), y: () => travelWith(redo) };
    return startSystem() === null ? null : { ...history, s: () => byId("save").click() }[key.toLowerCase()];
  }
  if (isTyping || target.matches?.("select")) return null;
  const thenFocus = (action) => () => {
    action();
    focusPair();
  };
  function chooseFocused() {
    choose(placeOf(target), shiftKey);
    focusOn(target); // the footer may have grown over it
  }
  return {
    ...(placeOf(target) ? { Enter: chooseFocused, " ": chooseFocused } : {}),
    "/": () => byId("search").focus(),
    n: thenFocus(() => turn(1)),
    p: thenFocus(() => turn(-1)),
    c: thenFocus(toggleCorrecting),
    d: () => toggleDone(target),
    Escape: () => pin(null),
  }[key];
}

export function onKey(event) {
  const action = actionFor(event), isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (action || (isPlain && move(event.target, event.key))) event.preventDefault();
  action?.();
}
