// Keeps the run page true. Each render carries the number of the last event that it shows, so
// whichever way updates arrive, by socket or in reply to a click, an older one never wins.

import "./focus.js";
import { live, refresh } from "./refresh.js";

const SILENCE_MS = 16000; // Three missed heartbeats.
const offline = document.getElementById("offline");
const openDetails = new Set();
let socket;
let heardAt = Date.now();
let newest = 0;
let isPressing = false;
let isDragging = false;

// The first element of an update says what it is. In a template, nothing loads or runs.
function firstElementOf(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

const numberOf = (update) => Number(update?.dataset.seen ?? 0);
const shown = () => Number(document.getElementById("run-header").dataset.seen);
// Replacing the page would discard an open editor, orphan a request that awaits its reply, or
// lose a click or a drag that has begun.
const isBusy = () =>
  isPressing || isDragging || live.querySelector("[data-editor], .htmx-request") !== null;
const catchUp = () => setTimeout(() => newest > shown() && !isBusy() && refresh());

live.addEventListener("htmx:wsClose", () => (offline.hidden = false));

live.addEventListener("htmx:wsBeforeMessage", (event) => {
  const { message, socketWrapper } = event.detail;
  socket = socketWrapper;
  heardAt = Date.now();
  offline.hidden = true;
  live.dataset.connected = "";

  const update = firstElementOf(message);
  const isStream = update?.id.startsWith("stream-");
  const number = numberOf(update);
  newest = Math.max(newest, number);
  // A partial update holds only what changed after some event, so it needs the page to be there.
  const fits = Number(update?.dataset.after ?? 0) <= shown();
  const wanted = isStream
    ? document.getElementById(update.id)
    : number > shown() && fits && !isBusy();
  if (!wanted) event.preventDefault();
  if (!fits && !isBusy()) refresh();
});

live.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const number = numberOf(firstElementOf(detail.serverResponse));
  if (number && number < shown()) detail.shouldSwap = false;
  // A refresh may come back after a click has begun. One that closes an editor is wanted anyway.
  const isRefresh = number && detail.requestConfig.elt === live;
  if (isRefresh && isBusy() && !live.querySelector("[data-editor]")) {
    newest = Math.max(newest, number);
    detail.shouldSwap = false;
  }
});

// Updates that were held back meanwhile.
live.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful || detail.elt !== live) catchUp();
});

live.addEventListener("pointerdown", ({ target, button }) => {
  isPressing = button === 0 &&
    target.closest("a, button:enabled, summary, [type=checkbox], [draggable]") !== null;
});
for (const name of ["pointerup", "pointercancel"]) {
  addEventListener(name, () => {
    if (isPressing) catchUp();
    isPressing = false;
  });
}
live.addEventListener("dragstart", () => (isDragging = true));
for (const name of ["drop", "dragend"]) {
  addEventListener(name, () => {
    isDragging = false;
    catchUp();
  });
}

live.addEventListener("toggle", ({ target }) => {
  if (target.id) target.open ? openDetails.add(target.id) : openDetails.delete(target.id);
}, true);

for (const name of ["htmx:wsAfterMessage", "htmx:afterSwap"]) {
  live.addEventListener(name, () => {
    for (const id of openDetails) document.getElementById(id)?.setAttribute("open", "");
  });
}

// A socket can die without closing, and some proxies pass none at all. Polling covers both.
setInterval(() => {
  if (Date.now() - heardAt > SILENCE_MS) {
    heardAt = Date.now();
    offline.hidden = false;
    socket?.reconnect();
  }
  if (!offline.hidden && !isBusy()) refresh();
}, 3000);
