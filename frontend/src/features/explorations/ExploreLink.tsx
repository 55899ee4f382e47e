import { Radar } from "lucide-react";
import { Link } from "wouter";
import { useRights } from "@/shared/access/session";

export function ExploreLink() {
  if (!useRights().operated.length) return null;
  return (
    <Link className="button primary" href="/explorations/new">
      <Radar aria-hidden />
      Explore an application
    </Link>
  );
}
