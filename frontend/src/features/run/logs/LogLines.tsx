import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useRef } from "react";
import { type Line, splitAtMatches } from "./lines";

const LINE_HEIGHT = 20;

/** Follows the end of a live log, until the reader scrolls away from it. */
export function LogLines({ lines, search, isLive }: { lines: Line[]; search: string; isLive: boolean }) {
  const scroller = useRef<HTMLElement>(null);
  const follows = useRef(isLive);
  const virtualizer = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 20,
    useFlushSync: false,
  });
  const height = virtualizer.getTotalSize();
  useEffect(() => {
    if (follows.current) scroller.current?.scrollTo({ top: height });
  }, [height]);

  return (
    <section
      ref={scroller}
      className="log-lines mono"
      aria-label="Log lines"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < 2 * LINE_HEIGHT;
      }}
    >
      <div style={{ height, paddingTop: virtualizer.getVirtualItems()[0]?.start }}>
        {virtualizer.getVirtualItems().map(({ index }) => {
          const { number, text } = lines[index] as Line;
          return (
            <div
              key={index}
              ref={virtualizer.measureElement}
              data-index={index}
              data-line={number || undefined}
            >
              <span>
                {splitAtMatches(text, number ? search : "").map((part, place) =>
                  // biome-ignore lint/suspicious/noArrayIndexKey: a part has no identity but its place
                  place % 2 ? <mark key={place}>{part}</mark> : part,
                )}
              </span>
            </div>
          );
        })}
      </div>
    </section>
  );
}
