import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./phases";
import "./Notice.css";

interface Props {
  tone: Tone;
  icon?: LucideIcon;
  title: ReactNode;
  role?: "alert" | "status";
  actions?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone, icon: Icon = CircleAlert, title, role, actions, children }: Props) {
  return (
    <div className="notice" data-tone={tone} role={role}>
      <Icon aria-hidden />
      <div className="notice-text">
        <strong>{title}</strong>
        {children}
      </div>
      {actions && <div className="notice-actions">{actions}</div>}
    </div>
  );
}
