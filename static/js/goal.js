// The goal form: uploads with progress, dropped files, and a last save on leaving.

import { csrfToken } from "./csrf.js";
import { showError } from "./toast.js";

const goal = document.getElementById("goal");
const saved = document.getElementById("saved");
const upload = document.getElementById("upload");
const picker = upload.elements.file;
const progress = document.getElementById("upload-progress");
let unsaved = false;

goal.addEventListener("input", () => {
  unsaved = true;
  saved.textContent = "";
  if (location.pathname !== goal.dataset.url) history.replaceState(null, "", goal.dataset.url);
});
goal.addEventListener("htmx:beforeSend", () => (unsaved = false));
goal.addEventListener("htmx:afterRequest", ({ detail }) => (unsaved ||= !detail.successful));
goal.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) document.querySelector(".start").click();
});

// The pause before an autosave would otherwise lose the last words.
addEventListener("pagehide", () => {
  if (!unsaved) return;
  const fields = new URLSearchParams(new FormData(goal));
  fields.set("csrfmiddlewaretoken", csrfToken());
  navigator.sendBeacon(goal.dataset.save, fields);
});

upload.addEventListener("htmx:confirm", (event) => {
  const files = [...picker.files];
  if (files.reduce((total, file) => total + file.size, 0) <= Number(upload.dataset.limit)) return;
  event.preventDefault();
  const what = files.length > 1 ? "Together, these files are" : `${files[0].name} is`;
  showError(`${what} over the upload limit of ${upload.dataset.limitText}.`);
  upload.reset();
});
upload.addEventListener("htmx:beforeSend", () => (progress.hidden = false));
upload.addEventListener("htmx:xhr:progress", ({ detail: { loaded, total } }) => {
  // Once it is all sent, the server is reading it, which takes an unknown time.
  if (loaded < total) progress.value = loaded / total;
  else progress.removeAttribute("value");
});
upload.addEventListener("htmx:afterRequest", () => {
  progress.hidden = true;
  upload.reset();
});

document.addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  picker.files = event.dataTransfer.files;
  picker.dispatchEvent(new Event("change", { bubbles: true }));
});
