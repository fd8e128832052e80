// A bulk decision's ticks survive a redraw or a reload, and its button says how many will go.

import { live } from "./refresh.js";

const boxesOf = (form) => [...form.querySelectorAll("[name=item]")];

function count(form) {
  const boxes = boxesOf(form);
  const ticked = boxes.filter((box) => box.checked).length;
  form.querySelector("[data-count]").textContent = ticked;
  form.querySelector("[value=approve]").disabled = !ticked;
  Object.assign(form.querySelector("[data-all]"), { checked: ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
}

function restore() {
  for (const form of live.querySelectorAll("[data-bulk]")) {
    const kept = JSON.parse(sessionStorage.getItem(form.dataset.bulk));
    if (kept) for (const box of boxesOf(form)) box.checked = kept.includes(box.value);
    count(form);
  }
}

live.addEventListener("change", ({ target }) => {
  const form = target.closest("[data-bulk]");
  if (!form) return;
  if (target.matches("[data-all]")) for (const box of boxesOf(form)) box.checked = target.checked;
  const ticked = boxesOf(form).filter((box) => box.checked);
  sessionStorage.setItem(form.dataset.bulk, JSON.stringify(ticked.map((box) => box.value)));
  count(form);
});

for (const name of ["htmx:wsAfterMessage", "htmx:afterSwap"]) live.addEventListener(name, restore);
restore();
