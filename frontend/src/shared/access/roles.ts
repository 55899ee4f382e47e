import type { Session } from "@/shared/api/types";

export type Roles = Session["roles"];
export type Role = Roles[string];

export const EVERYWHERE = "*";
export const ROLES: Role[] = ["viewer", "operator", "admin"];

/** What a person may do. It only decides what is offered: the server checks every request. */
export function rightsOf(roles: Roles) {
  const operated = Object.keys(roles).filter((namespace) => roles[namespace] !== "viewer");
  return {
    /** It may hold `EVERYWHERE`. */
    operated,
    mayOperate: (namespace: string) => operated.includes(namespace) || operated.includes(EVERYWHERE),
    isAdmin: roles[EVERYWHERE] === "admin",
  };
}

export const describeRoles = (roles: Roles) =>
  Object.entries(roles)
    .map(([namespace, role]) => (namespace === EVERYWHERE ? `${role} everywhere` : `${role} in ${namespace}`))
    .join(", ") || "no role";
