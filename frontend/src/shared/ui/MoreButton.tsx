interface Pages {
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage: () => unknown;
}

export function MoreButton({ of: pages, children }: { of: Pages; children: string }) {
  if (!pages.hasNextPage) return null;
  return (
    <div className="toolbar">
      <button
        type="button"
        className="button"
        disabled={pages.isFetchingNextPage}
        onClick={() => pages.fetchNextPage()}
      >
        {children}
      </button>
    </div>
  );
}
