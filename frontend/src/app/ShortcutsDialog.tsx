import { usePreferences } from "@/shared/preferences";
import { CloseButton, Dialog } from "@/shared/ui/Dialog";

const SHORTCUTS = [
  ["/", "Search"],
  ["j", "Next row (also ↓)"],
  ["k", "Previous row (also ↑)"],
  ["Enter", "Open the row"],
  ["Esc", "Close the dialog or the step"],
  ["a", "Ask to abort the open run or exploration"],
  ["?", "This list"],
];

export function ShortcutsDialog({ onClose }: { onClose: () => void }) {
  const enabled = usePreferences((preferences) => preferences.singleKeyShortcuts);
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <div className="stack">
        <dl className="facts-list">
          {SHORTCUTS.map(([key, meaning]) => (
            <div key={key}>
              <dt>
                <kbd>{key}</kbd>
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
        <label className="inline">
          <input
            type="checkbox"
            checked={enabled}
            onChange={({ target }) => usePreferences.setState({ singleKeyShortcuts: target.checked })}
          />
          Use single-key shortcuts
        </label>
        <CloseButton onClick={onClose} />
      </div>
    </Dialog>
  );
}
