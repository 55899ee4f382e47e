import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

const OWNER = "drafts-of";

// A file may hold secrets, so a draft is kept for this tab alone, and only for the person who typed it.
const within = (tab: Storage) => ({
  getItem: (name: string) => tab.getItem(name),
  removeItem: (name: string) => tab.removeItem(name),
  setItem(name: string, text: string) {
    try {
      tab.setItem(name, text);
    } catch {
      tab.removeItem(name); // it is too large, and an older one must not pass for it
    }
  },
});

/** A store for a form, which outlives a reload. */
export const createDraft = <Form extends object>(name: string, blank: Form) =>
  create<Form>()(persist(() => blank, { name, storage: createJSONStorage(() => within(sessionStorage)) }));

/** Drops those of anybody else. */
export function keepDraftsOf(user: string | null) {
  try {
    if (sessionStorage.getItem(OWNER) !== user) sessionStorage.clear();
    if (user) sessionStorage.setItem(OWNER, user);
  } catch {
    // A browser that forbids storage has no drafts.
  }
}
