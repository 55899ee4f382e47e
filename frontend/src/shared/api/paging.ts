export interface Page<Item> {
  results: Item[];
  next: string | null;
}

const LARGEST_PAGE = 5000;
const FIRST_PAGE = 100;

/** For a list that may be huge: a small first page to show at once, and then the rest in few requests. */
export const pageAt = (cursor?: string) => ({ cursor, limit: cursor ? LARGEST_PAGE : FIRST_PAGE });

/** Only the cursor is taken from `next`: behind a proxy, its host may not be ours. */
export const cursorOf = ({ next }: Page<unknown>) =>
  (next && new URL(next).searchParams.get("cursor")) || undefined;

export async function allPages<Item>(
  read: (query: { limit: number; cursor?: string }) => Promise<{ data?: Page<Item> }>,
): Promise<Item[]> {
  const pages: Item[][] = [];
  let cursor: string | undefined;
  do {
    const { data } = await read({ limit: LARGEST_PAGE, cursor });
    pages.push(data?.results ?? []);
    cursor = data && cursorOf(data);
  } while (cursor);
  return pages.flat();
}
