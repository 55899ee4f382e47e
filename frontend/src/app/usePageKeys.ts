import { useEffect } from "react";
import { useShortcut } from "@/shared/navigation/useShortcut";

const ROW_LINK = "[data-row-link]";
const ARROWS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

function moveFocus(by: number) {
  const links = [...document.querySelectorAll<HTMLElement>(ROW_LINK)];
  const focused = links.indexOf(document.activeElement as HTMLElement);
  const current = focused >= 0 ? focused : links.findIndex((link) => link.ariaCurrent === "true");
  const next = links[current < 0 ? 0 : current + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

// The last one is that of the step panel, if that is open.
const focusSearch = () => [...document.querySelectorAll<HTMLElement>("input[type=search]")].at(-1)?.focus();

/** The keys that mean the same on every page. */
export function usePageKeys() {
  useShortcut("/", focusSearch);
  useShortcut("j", () => moveFocus(1));
  useShortcut("k", () => moveFocus(-1));
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      const by = ARROWS[event.key];
      if (!by || !document.activeElement?.matches(ROW_LINK)) return;
      event.preventDefault();
      moveFocus(by);
    }
    document.addEventListener("keydown", onKey);
    return () => document.removeEventListener("keydown", onKey);
  }, []);
}
