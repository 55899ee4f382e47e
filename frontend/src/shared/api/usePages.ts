import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { bodyOf } from "./client";
import { cursorOf, type Page } from "./paging";

/** A list that is read a page at a time; `data` is all that has been read. */
export const usePages = <Item>(
  queryKey: unknown[],
  read: (cursor: string | undefined) => Promise<{ data?: Page<Item> }>,
  refetchInterval?: number,
) =>
  useInfiniteQuery({
    queryKey,
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam }) => bodyOf(read(pageParam)),
    getNextPageParam: cursorOf,
    select: ({ pages }) => pages.flatMap((page) => page.results),
    placeholderData: keepPreviousData,
    refetchInterval,
  });
