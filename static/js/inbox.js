// The inbox count, repeated in the tab's title so that it shows from other tabs.

const title = document.title;

function showCount() {
  const count = document.getElementById("inbox-count")?.textContent;
  document.title = count ? `(${count}) ${title}` : title;
}

htmx.config.wsReconnectDelay = (tries) => Math.min(250 * 2 ** tries, 3000);
document.getElementById("inbox-link")?.addEventListener("htmx:wsAfterMessage", showCount);
showCount();
