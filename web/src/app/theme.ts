import { computed, effect, signal } from "@preact/signals";

export type ThemeChoice = "system" | "light" | "dark";

const STORAGE_KEY = "milepost-theme";

function mediaSignal(query: string) {
  const media = matchMedia(query);
  const matches = signal(media.matches);
  media.addEventListener("change", () => {
    matches.value = media.matches;
  });
  return matches;
}

const systemIsDark = mediaSignal("(prefers-color-scheme: dark)");
export const reducedMotion = mediaSignal("(prefers-reduced-motion: reduce)");

const stored = localStorage.getItem(STORAGE_KEY);
export const themeChoice = signal<ThemeChoice>(stored === "light" || stored === "dark" ? stored : "system");

export const theme = computed(() => {
  if (themeChoice.value !== "system") return themeChoice.value;
  return systemIsDark.value ? "dark" : "light";
});

export function chooseTheme(choice: ThemeChoice): void {
  themeChoice.value = choice;
  localStorage.setItem(STORAGE_KEY, choice);
}

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

/** A design token's value in the present theme, for what CSS cannot style. */
export const token = computed(() => {
  theme.value;
  const style = getComputedStyle(document.documentElement);
  const values = new Map<string, string>();
  return (name: string): string => {
    const value = values.get(name) ?? style.getPropertyValue(`--${name}`).trim();
    values.set(name, value);
    return value;
  };
});
