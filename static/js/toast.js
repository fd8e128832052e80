const toast = document.getElementById("toast");

export function showError(message) {
  toast.querySelector("span").textContent = message;
  toast.hidden = false;
}

export function hideError() {
  toast.hidden = true;
}

toast.querySelector("button").addEventListener("click", hideError);
