import { useCallback, useMemo } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

export type UrlChanges = Record<string, string | number | null>;

function changed(search: string, changes: UrlChanges): string {
  const query = new URLSearchParams(search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") query.delete(name);
    else query.set(name, `${value}`);
  }
  return location.pathname + (query.size ? `?${query}` : "");
}

/** What a page shows lives in its query string, so that a pasted link shows the same. */
export function useUrlState() {
  const search = useSearch();
  return {
    query: useMemo(() => new URLSearchParams(search), [search]),
    hrefWith: (changes: UrlChanges) => changed(search, changes),
    change: useCallback(
      (changes: UrlChanges) => navigate(changed(location.search, changes), { replace: true }),
      [],
    ),
  };
}
