// Uploads with progress, and files dropped on the page.

import { showError } from "./toast.js";

const upload = document.getElementById("upload");
const picker = upload.elements.file;
const progress = document.getElementById("upload-progress");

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
