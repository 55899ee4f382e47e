import { create } from "zustand";
import { persist } from "zustand/middleware";

interface Preferences {
  /** Null follows the system. */
  theme: "light" | "dark" | null;
  singleKeyShortcuts: boolean;
}

export const usePreferences = create<Preferences>()(
  persist((): Preferences => ({ theme: null, singleKeyShortcuts: true }), { name: "pullcord" }),
);
