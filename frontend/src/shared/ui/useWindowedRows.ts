import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useRef, useState } from "react";

const ROW_HEIGHT = 32;

/** Which rows of a long list are near the viewport, and how much room the others take. */
export function useWindowedRows<List extends HTMLElement>(count: number) {
  const list = useRef<List>(null);
  // Until it is measured, the list is taken to begin below the screen, so that few rows are made in vain.
  const [top, setTop] = useState(innerHeight);
  // Notices come and go above the list, so this is measured after every render.
  useLayoutEffect(() => setTop(Math.round((list.current?.getBoundingClientRect().top ?? 0) + scrollY)));
  const virtualizer = useWindowVirtualizer({
    count,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
    scrollMargin: top,
    useFlushSync: false,
  });
  const items = virtualizer.getVirtualItems();
  return {
    list,
    indexes: items.map((item) => item.index),
    measure: virtualizer.measureElement,
    before: (items[0]?.start ?? top) - top,
    after: virtualizer.getTotalSize() - ((items.at(-1)?.end ?? top) - top),
  };
}
