const key = "vino-bmc.theme";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(key) ?? "";
}

// Switching back to the system's theme follows the system again.
export function switchTheme() {
  const next = (localStorage.getItem(key) ?? systemTheme()) === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(key);
  else localStorage.setItem(key, next);
  applyTheme();
}
