const PAUSE_MS = 100;

/** Hands the first items on at once and later ones in batches, so that a flood costs ten renders a second. */
export function batching<Item>(flush: (items: Item[]) => void): (items: Item[]) => void {
  let waiting: Item[][] = [];
  let resting = false;

  function release() {
    const items = waiting.flat();
    waiting = [];
    resting = items.length > 0;
    if (!resting) return;
    setTimeout(release, PAUSE_MS);
    flush(items);
  }

  return (items) => {
    waiting.push(items);
    if (!resting) release();
  };
}
