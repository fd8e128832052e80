// The tree marks the node that the detail pane shows.

const tree = document.getElementById("tree");
const chosen = tree.querySelector("[aria-current]");
let shown = chosen?.pathname;

document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (target.id === "detail") {
    shown = detail.pathInfo.requestPath;
    // On a narrow screen the pane is below the tree.
    if (matchMedia("(max-width: 860px)").matches) target.focus();
  } else if (tree.contains(target)) {
    // The link that loaded this branch has gone with the old one.
    target.querySelector("a")?.focus();
  }
  for (const link of tree.querySelectorAll("a")) {
    link.ariaCurrent = link.pathname === shown && !link.search ? "true" : null;
  }
});

if (chosen) tree.scrollTop = chosen.offsetTop - tree.clientHeight / 2;
