export const live = document.getElementById("live");

let isWaiting = false;
let isWantedAgain = false;

// Draws the run afresh from the server's rows, one request at a time. htmx would queue the others
// itself, and leave their failures uncaught.
export async function refresh() {
  isWantedAgain = isWaiting;
  if (isWaiting) return;
  isWaiting = true;
  await htmx.ajax("GET", live.dataset.url, { source: live, target: "#run" }).catch(() => {});
  isWaiting = false;
  if (isWantedAgain) refresh();
}
