import { useEffect, useEffectEvent } from "react";
import { usePreferences } from "@/shared/preferences";

function isTyping(event: KeyboardEvent): boolean {
  // The composed path also sees into the editor's shadow root.
  const target = event.composedPath()[0];
  return (
    target instanceof HTMLElement &&
    (target.isContentEditable || target.matches("input:not([type=checkbox]), textarea, select"))
  );
}

/** A single key. It sleeps in text fields and behind dialogs, and can be turned off. */
export function useShortcut(key: string, act: () => void) {
  const enabled = usePreferences((preferences) => preferences.singleKeyShortcuts);
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.key !== key || event.ctrlKey || event.metaKey || event.altKey) return;
    if (isTyping(event) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    act();
  });
  useEffect(() => {
    if (!enabled) return;
    const listener = (event: KeyboardEvent) => onKey(event);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, [enabled]);
}
