/** Light or dark. The choice is kept where the console keeps its own, so the two pages agree. */
const KEY = "object-ui-theme";

export const chosenTheme = () => localStorage.getItem(KEY) ?? "system";

export function applyTheme() {
  document.documentElement.dataset.theme = chosenTheme();
}

export function chooseTheme(theme: string) {
  localStorage.setItem(KEY, theme);
  applyTheme();
}
