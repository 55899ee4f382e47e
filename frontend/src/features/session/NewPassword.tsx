import type { ComponentProps } from "react";
import { Field } from "@/shared/ui/Field";

export const NewPassword = (props: ComponentProps<typeof Field>) => (
  <Field
    type="password"
    autoComplete="new-password"
    hint="At least 10 characters, and not a common one."
    {...props}
  />
);
