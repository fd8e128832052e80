// An open editor's fields outlive a reload, and a sign-in in the same tab.

import { askBeforeLeaving } from "./leaving.js";
import { live } from "./refresh.js";

const KEY = `editor-${live.dataset.url}`;

export function keepDraft(form) {
  const draft = {
    url: form.getAttribute("hx-post"),
    base: form.dataset.base,
    fields: [...new FormData(form)],
  };
  sessionStorage.setItem(KEY, JSON.stringify(draft));
}

export const forgetDraft = () => sessionStorage.removeItem(KEY);

askBeforeLeaving(() => live.querySelector("[data-editor]") && sessionStorage.getItem(KEY));

// It opens on the revision that it was made from, so a colleague's edit since is a conflict.
export async function reopenDraft() {
  const draft = JSON.parse(sessionStorage.getItem(KEY));
  if (!draft) return;
  const holder = document.getElementById("run-header").appendChild(document.createElement("div"));
  // So that no update replaces the page, and the holder with it, before the form has come.
  holder.className = "htmx-request";
  await htmx.ajax("GET", `${draft.url}?base=${draft.base ?? ""}`, {
    source: live,
    target: holder,
    swap: "outerHTML",
  });
  const form = live.querySelector("[data-editor]");
  if (!form) return holder.remove();
  // Its step may have moved since, so the server says which card it stands for now.
  const opener = live.querySelector(`[hx-get="${form.dataset.place}"]`);
  const card = opener?.closest("article, section") ?? opener?.parentElement;
  if (card) card.replaceWith(form);
  else document.getElementById("run-header").after(form);
  for (let above = form; (above = above.parentElement.closest("details"));) above.open = true;
  form.querySelector("input:not([type=hidden]), textarea")?.focus();
  for (const field of form.querySelectorAll("[name]")) {
    const values = draft.fields.filter(([name]) => name === field.name).map(([, value]) => value);
    if (field.type === "checkbox") field.checked = values.includes(field.value);
    else if (values.length) field.value = values[0];
  }
  (form.querySelector("[data-switches]") ?? form.querySelector("[name]")).dispatchEvent(
    new Event("input", { bubbles: true }),
  );
}
