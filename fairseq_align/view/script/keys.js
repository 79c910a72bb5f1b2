// The keyboard.
import { isEditor } from "./article.js";
import { toggleCorrecting, undoOrRedo } from "./controls.js";
import { isDone, redo, setDone, undo } from "./corrections.js";
import { byId, isInView } from "./dom.js";
import { focusPair, goTo, pairAfter, correctedSystem, turn } from "./list.js";
import { focusOn, move } from "./moving.js";
import { choose, pin, placeOf } from "./pointing.js";

/** Mark the pair as done and go to the next pair, or remove the mark. A pair that is out of sight is only scrolled to. */
function toggleDone(node) {
  const picture = node.closest?.("section");
  if (!picture || !isEditor(picture)) return;
  if (!isInView(picture)) return picture.closest("article").scrollIntoView();
  const { pair, system } = picture, next = !isDone(pair) && pairAfter(pair);
  pin(null);
  setDone(pair, system, !isDone(pair));
  if (next) goTo(next, false);
}

/** On a keyboard without Latin letters, a key is named by its position. */
const keyName = ({ key, code }) => (/^[^\0-\x7f]$/.test(key) && code.startsWith("Key") ? code[3].toLowerCase() : key);

function actionFor(event) {
  const { target, ctrlKey, metaKey, altKey, shiftKey } = event, key = keyName(event), isTyping = target.matches?.("#search");
  if (altKey || document.querySelector("dialog")) return null;
  // Holding a key down must not mark unseen pairs as done, nor switch something on and off.
  const once = (action) => () => event.repeat || action();
  if (ctrlKey || metaKey) {
    const actions = { s: once(() => byId("save").click()), o: once(() => byId("open").click()) };
    if (correctedSystem() !== null && !isTyping) Object.assign(actions, { z: () => undoOrRedo(shiftKey ? redo : undo), y: () => undoOrRedo(redo) });
    return actions[key.toLowerCase()];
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
    ...(placeOf(target) ? { Enter: once(chooseFocused), " ": once(chooseFocused) } : {}),
    "/": () => byId("search").focus(),
    n: thenFocus(() => turn(1)),
    p: thenFocus(() => turn(-1)),
    c: once(thenFocus(toggleCorrecting)),
    d: once(() => toggleDone(target)),
    Escape: () => pin(null),
  }[key];
}

export function onKey(event) {
  const action = actionFor(event), isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (action || (isPlain && move(event.target, event.key))) event.preventDefault();
  action?.();
}
