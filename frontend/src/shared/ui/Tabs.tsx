import type { ComponentType } from "react";
import { Link } from "wouter";
import { useUrlState } from "@/shared/navigation/useUrlState";
import "./Tabs.css";

interface Tab<View> {
  name: string;
  title: string;
  Content: ComponentType<{ view: View }>;
}

interface Props<View> {
  label: string;
  tabs: readonly [Tab<View>, ...Tab<View>[]];
  view: View;
}

/** Shows the tab that the URL names, or the first. */
export function Tabs<View>({ label, tabs, view }: Props<View>) {
  const { query, hrefWith } = useUrlState();
  const current = tabs.find((tab) => tab.name === query.get("tab")) ?? tabs[0];
  return (
    <>
      <nav className="tabs" aria-label={label}>
        {tabs.map((tab) => (
          <Link
            key={tab.name}
            replace
            href={hrefWith({ tab: tab === tabs[0] ? null : tab.name })}
            aria-current={tab === current ? "page" : undefined}
          >
            {tab.title}
          </Link>
        ))}
      </nav>
      <current.Content view={view} />
    </>
  );
}
