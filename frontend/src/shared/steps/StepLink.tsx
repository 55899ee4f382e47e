import type { ComponentProps } from "react";
import { Link } from "wouter";
import { useUrlState } from "@/shared/navigation/useUrlState";

type Props = Omit<ComponentProps<"a">, "href" | "ref"> & { step: number };

/** Opens the step's panel on the present page. */
export function StepLink({ step, ...attributes }: Props) {
  const { query, hrefWith } = useUrlState();
  return (
    <Link
      replace
      href={hrefWith({ step })}
      data-step={step}
      aria-current={query.get("step") === `${step}` || undefined}
      {...attributes}
    />
  );
}
