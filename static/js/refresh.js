export const live = document.getElementById("live");

// Draws the run afresh from the server's rows.
export const refresh = () =>
  htmx.ajax("GET", live.dataset.url, { source: live, target: "#run" }).catch(() => {});
