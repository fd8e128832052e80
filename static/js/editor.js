// One editor is open at a time, and while it is, nothing else on the page can discard its text.

import { live, refresh } from "./refresh.js";

const editor = () => live.querySelector("[data-editor]");
let lastField;
let changed = false;

function showChosenCase() {
  const choice = editor()?.querySelector("[data-switches]")?.value;
  for (const part of live.querySelectorAll("[data-case]")) part.hidden = !part.dataset.case.split(" ").includes(choice);
}

live.addEventListener("htmx:afterSwap", () => {
  const form = editor();
  changed &&= form !== null;
  for (const button of live.querySelectorAll("button, input[type=file]")) button.inert = form !== null && !form.contains(button);
  showChosenCase();
  if (form && !form.contains(document.activeElement)) {
    form.querySelector("[aria-invalid], input:not([type=hidden]), textarea")?.focus();
  }
});

live.addEventListener("input", ({ target }) => {
  changed ||= Boolean(editor()?.contains(target));
  if (target.matches("[data-switches]")) showChosenCase();
});

live.addEventListener("focusin", ({ target }) => {
  if (target.matches("textarea, input[type=text]")) lastField = target;
});

live.addEventListener("click", ({ target }) => {
  if (target.matches("[data-closes-editor]")) refresh();
  if (target.matches("[data-inserts]") && lastField?.isConnected) {
    lastField.setRangeText(target.textContent, lastField.selectionStart, lastField.selectionEnd, "end");
    lastField.focus();
    changed = true;
  }
});

live.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.querySelector("button:not([type=button])").click();
});

addEventListener("beforeunload", (event) => {
  if (changed) event.preventDefault();
});
