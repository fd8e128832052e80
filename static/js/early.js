// A button pressed before the page's scripts have loaded would do nothing. It is pressed again then.

(() => {
  let pressed;
  const hold = (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    event.preventDefault();
    pressed = button;
  };
  document.addEventListener("click", hold, true);
  // On the window, so that it comes after htmx's own listener on the document.
  addEventListener("DOMContentLoaded", () => {
    document.removeEventListener("click", hold, true);
    pressed?.click();
  });
})();
