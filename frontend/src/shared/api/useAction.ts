import { type UseMutationOptions, useMutation } from "@tanstack/react-query";
import { useRef } from "react";

/** `useMutation`, one at a time. Its `isPending` disables a button only at the next render, which is too late. */
export function useAction<Result, Given = void>(options: UseMutationOptions<Result, Error, Given>) {
  const mutation = useMutation(options);
  const isUnderWay = useRef(false);
  function mutate(given: Given) {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    const release = () => {
      isUnderWay.current = false;
    };
    mutation.mutateAsync(given).then(release, release);
  }
  return { ...mutation, mutate };
}
