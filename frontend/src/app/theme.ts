import { usePreferences } from "@/shared/preferences";

export function followThemePreference() {
  const apply = () => {
    document.documentElement.dataset.theme = usePreferences.getState().theme ?? "system";
  };
  apply();
  usePreferences.subscribe(apply);
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (usePreferences.getState().theme ?? system) === "dark" ? "light" : "dark";
  // Switching back to what the system has means following it again.
  usePreferences.setState({ theme: other === system ? null : other });
}
