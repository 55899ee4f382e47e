import { X } from "lucide-react";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { nameOfKey } from "./exploration";

/** Above a list that a choice on the map has narrowed. */
export function Selection() {
  const { query, change } = useUrlState();
  const key = query.get("on");
  if (!key) return null;
  return (
    <p className="inline muted">
      <span className="clip">
        Only what concerns <code>{nameOfKey(key)}</code>
      </span>
      <button type="button" className="button small" onClick={() => change({ on: null })}>
        <X aria-hidden />
        Show all
      </button>
    </p>
  );
}
