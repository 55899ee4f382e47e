import { CircleUser, Keyboard, LogOut, type LucideIcon, Menu, SunMoon } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { ActionDialogs } from "@/features/actions/ActionDialogs";
import { ActiveFaults } from "@/features/faults/ActiveFaults";
import { HaltControl } from "@/features/halt/HaltControl";
import { AccountDialog } from "@/features/session/AccountDialog";
import { signOut } from "@/features/session/session";
import { useRights } from "@/shared/access/session";
import type { Session } from "@/shared/api/types";
import { useAction } from "@/shared/api/useAction";
import { useShortcut } from "@/shared/navigation/useShortcut";
import logo from "@/shared/ui/logo.svg";
import { Notice } from "@/shared/ui/Notice";
import { ConnectionNotice } from "./ConnectionNotice";
import { ErrorBoundary } from "./ErrorBoundary";
import { ShortcutsDialog } from "./ShortcutsDialog";
import { StatusNotice } from "./StatusNotice";
import { switchTheme } from "./theme";
import { usePageKeys } from "./usePageKeys";
import "./Shell.css";

const SECTIONS = [
  { title: "Runs", href: "/", covers: /^\/(runs.*|compare|new)?$/ },
  { title: "Explorations", href: "/explorations", covers: /^\/explorations/ },
  { title: "Workflows", href: "/workflows", covers: /^\/workflows/ },
  { title: "Queues", href: "/queues", covers: /^\/queues$/ },
];
const ADMIN_SECTIONS = [
  { title: "Users", href: "/users", covers: /^\/users$/ },
  { title: "Tokens", href: "/tokens", covers: /^\/tokens$/ },
  { title: "Audit", href: "/audit", covers: /^\/audit$/ },
];

const Tool = ({ icon: Icon, title, onClick }: { icon: LucideIcon; title: string; onClick: () => void }) => (
  <button type="button" className="button quiet" title={title} onClick={onClick}>
    <Icon aria-hidden />
    <span className="menu-only">{title}</span>
  </button>
);

export function Shell({ session, children }: { session: Session; children: ReactNode }) {
  const [path] = useLocation();
  const [dialog, setDialog] = useState<"shortcuts" | "account">();
  const sections = useRights().isAdmin ? [...SECTIONS, ...ADMIN_SECTIONS] : SECTIONS;
  const leaving = useAction({ mutationFn: signOut });
  const close = () => setDialog(undefined);
  useShortcut("?", () => setDialog("shortcuts"));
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
        <button type="button" className="button quiet menu-only" title="Menu" popoverTarget="menu">
          <Menu aria-hidden />
        </button>
        <Link href="/" className="brand" aria-label="pullcord">
          <img src={logo} alt="" width={22} height={22} />
          <span className="wide-only">pullcord</span>
        </Link>
        {/* Part of the bar where there is room, and a popover where there is not. */}
        <div id="menu" className="menu" popover="auto">
          <nav aria-label="Sections">
            {sections.map(({ title, href, covers }) => (
              <Link
                key={href}
                href={href}
                aria-current={covers.test(path) ? "page" : undefined}
                onClick={() => document.getElementById("menu")?.togglePopover(false)}
              >
                {title}
              </Link>
            ))}
          </nav>
          <button
            type="button"
            className="button quiet account"
            title="Your account"
            onClick={() => setDialog("account")}
          >
            <CircleUser aria-hidden />
            <span className="clip">
              {session.user} on <span className="mono">{session.context}</span>
            </span>
          </button>
          <Tool icon={Keyboard} title="Keyboard shortcuts" onClick={() => setDialog("shortcuts")} />
          <Tool icon={SunMoon} title="Switch light and dark" onClick={switchTheme} />
          <Tool icon={LogOut} title="Sign out" onClick={() => leaving.mutate()} />
        </div>
        <div className="inline alarms">
          <ActiveFaults />
          <HaltControl />
        </div>
      </header>
      <main id="content" tabIndex={-1}>
        <ErrorBoundary key={path}>{children}</ErrorBoundary>
        <div className="floating-notices">
          {leaving.error && (
            <Notice tone="failed" role="alert" title="You are still signed in">
              {leaving.error.message}
            </Notice>
          )}
          <StatusNotice />
          <ConnectionNotice />
        </div>
      </main>
      <ActionDialogs />
      {dialog === "shortcuts" && <ShortcutsDialog onClose={close} />}
      {dialog === "account" && <AccountDialog session={session} onClose={close} />}
    </>
  );
}
