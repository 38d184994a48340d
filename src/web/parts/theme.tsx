import type { JSX } from "preact";
import { Icon } from "./icon.js";

const THEME = "errand-theme";
const { dataset } = document.documentElement;

export function restoreTheme(): void {
  dataset.theme = localStorage.getItem(THEME) ?? "";
}

/** Going back to the system's theme follows the system again. */
function toggleTheme(): void {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  localStorage.setItem(THEME, dataset.theme === opposite ? "" : opposite);
  restoreTheme();
}

export function ThemeButton(): JSX.Element {
  return (
    <button type="button" class="quiet" aria-label="Switch between light and dark" onClick={toggleTheme}>
      <Icon name="theme" />
    </button>
  );
}
