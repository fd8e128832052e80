// Where the keyboard is. A redraw leaves it in place, and an answer moves it on to what is next.

import { restoreTyping } from "./keep.js";
import { live } from "./refresh.js";

const CONTROLS = "a[href], button, input:not([type=hidden]), select, summary, textarea, [tabindex]";
const decisions = () => [...live.querySelectorAll(".decision")];
// What a control acts on: its form's address, and any preview whose writes it approves.
const addressOf = (control) =>
  `${control.closest("form")?.getAttribute("hx-post")} ${control.dataset.approves}`;
// Where the focus was before a redraw.
let place;
// The last answer, until what follows it has taken the focus or the person has moved on.
let answer;

// A card takes the focus, never its button: it is read first, and Enter there approves nothing.
function focusCard(card) {
  card.tabIndex = -1;
  card.focus({ preventScroll: true });
}

function notePlace() {
  const control = document.activeElement;
  // That form has an id only so that the ticks of Changes can name it. Its card is the place.
  const anchor = live.contains(control) && control.closest("[id]:not(#approve)");
  place = anchor && {
    control,
    id: anchor.id,
    index: [...anchor.querySelectorAll(CONTROLS)].indexOf(control),
    address: addressOf(control),
    selection: [control.selectionStart, control.selectionEnd],
  };
}

function returnToPlace() {
  const anchor = place && !place.control.isConnected && document.getElementById(place.id);
  if (!anchor) return;
  const control = anchor.querySelectorAll(CONTROLS)[place.index] ?? anchor;
  if (![document.body, control].includes(document.activeElement)) return;
  // A button that now stands for something else, such as a later revision, must not inherit it.
  const isSame = place.index < 0 ||
    (control.textContent === place.control.textContent && addressOf(control) === place.address);
  if (!isSame || !control.matches(CONTROLS)) return focusCard(anchor);
  control.focus({ preventScroll: true });
  if (place.selection[0] != null) control.setSelectionRange?.(...place.selection);
}

function whatIsNext() {
  const waiting = decisions();
  const review = document.getElementById("approval");
  // A review is read from what has changed, which is far above its buttons.
  return waiting[answer.position] ?? waiting[0] ??
    (review && (live.querySelector("#cause, #requested-change") ?? review)) ??
    live.querySelector("#outcome, #answer, #failure");
}

function moveOn() {
  const field = document.activeElement.closest("input, select, textarea, [data-editor]");
  if (field && field.id !== answer.fieldId) return (answer = null);
  const next = whatIsNext();
  // While the run works, the focus waits at its status.
  const card = next ?? (answer.isWaiting ? null : document.getElementById("run-header"));
  if (card) {
    focusCard(card);
    card.scrollIntoView({ block: "start" });
  }
  answer = next ? null : { ...answer, isWaiting: true, fieldId: null };
}

live.addEventListener("htmx:beforeRequest", ({ detail: { elt, requestConfig } }) => {
  if (requestConfig.verb !== "post" || !requestConfig.path.startsWith("/decisions/")) return;
  const isAbove = (card) => card.compareDocumentPosition(elt) === Node.DOCUMENT_POSITION_FOLLOWING;
  const position = elt.closest("aside") ? 0 : decisions().filter(isAbove).length;
  answer = { form: elt, position, fieldId: document.activeElement.id };
});

live.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  if (elt === answer?.form) answer = xhr.status === 200 ? { ...answer, isTaken: true } : null;
});

for (const name of ["input", "click"]) {
  live.addEventListener(name, ({ isTrusted, detail }) => {
    // The second half of a double click is no sign of moving on.
    if (isTrusted && !(detail > 1)) answer = null;
  });
}

for (const name of ["htmx:wsBeforeMessage", "htmx:beforeSwap"]) {
  live.addEventListener(name, notePlace);
}

for (const name of ["htmx:wsAfterMessage", "htmx:afterSwap"]) {
  live.addEventListener(name, () => {
    restoreTyping();
    // After a click on a step's own button, the editor's script knows better where to go.
    if (name === "htmx:wsAfterMessage" || !place?.control?.closest("article button")) {
      returnToPlace();
    }
    place = null;
    if (answer?.isTaken) moveOn();
  });
}

// A held key repeats, and would press whatever has come under it.
live.addEventListener("keydown", (event) => {
  const isNewLine = event.target.matches("textarea") && !event.ctrlKey && !event.metaKey;
  if (event.key === "Enter" && event.repeat && !isNewLine) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
