import { useMutation } from "@tanstack/react-query";
import { Keyboard, LogOut, SunMoon } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { ActionDialogs } from "@/features/actions/ActionDialogs";
import { ActiveFaults } from "@/features/faults/ActiveFaults";
import { HaltControl } from "@/features/halt/HaltControl";
import { signOut } from "@/features/session/session";
import type { Session } from "@/shared/api/types";
import { useShortcut } from "@/shared/navigation/useShortcut";
import logo from "@/shared/ui/logo.svg";
import { Notice } from "@/shared/ui/Notice";
import { ConnectionNotice } from "./ConnectionNotice";
import { ErrorBoundary } from "./ErrorBoundary";
import { ShortcutsDialog } from "./ShortcutsDialog";
import { switchTheme } from "./theme";
import { usePageKeys } from "./usePageKeys";
import "./Shell.css";

const SECTIONS = [
  { title: "Runs", href: "/", covers: /^\/(runs.*|compare|new)?$/ },
  { title: "Workflows", href: "/workflows", covers: /^\/workflows/ },
  { title: "Queues", href: "/queues", covers: /^\/queues$/ },
];

export function Shell({ session, children }: { session: Session; children: ReactNode }) {
  const [path] = useLocation();
  const [showsShortcuts, setShowsShortcuts] = useState(false);
  const leaving = useMutation({ mutationFn: signOut });
  useShortcut("?", () => setShowsShortcuts(true));
  usePageKeys();
  // biome-ignore lint/correctness/useExhaustiveDependencies: each page starts at its top
  useEffect(() => {
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <a className="skip-link button" href="#content">
        Skip to the content
      </a>
      <header className="app-bar">
        <Link href="/" className="brand" aria-label="pullcord">
          <img src={logo} alt="" width={22} height={22} />
          <span className="wide-only">pullcord</span>
        </Link>
        <nav aria-label="Sections">
          {SECTIONS.map(({ title, href, covers }) => (
            <Link key={href} href={href} aria-current={covers.test(path) ? "page" : undefined}>
              {title}
            </Link>
          ))}
        </nav>
        <span className="push" />
        <ActiveFaults />
        <span className="context muted clip wide-only" title="Who you are, and the Kubernetes context">
          {session.user} on <span className="mono">{session.context}</span>
        </span>
        <button
          type="button"
          className="button quiet wide-only"
          title="Keyboard shortcuts"
          onClick={() => setShowsShortcuts(true)}
        >
          <Keyboard aria-hidden />
        </button>
        <button type="button" className="button quiet" title="Switch light and dark" onClick={switchTheme}>
          <SunMoon aria-hidden />
        </button>
        <button type="button" className="button quiet" title="Sign out" onClick={() => leaving.mutate()}>
          <LogOut aria-hidden />
        </button>
        <HaltControl />
      </header>
      <main id="content" tabIndex={-1}>
        <ErrorBoundary key={path}>{children}</ErrorBoundary>
        <div className="floating-notices">
          {leaving.error && (
            <Notice tone="failed" role="alert" title="You are still signed in">
              {leaving.error.message}
            </Notice>
          )}
          <ConnectionNotice />
        </div>
      </main>
      <ActionDialogs />
      {showsShortcuts && <ShortcutsDialog onClose={() => setShowsShortcuts(false)} />}
    </>
  );
}
