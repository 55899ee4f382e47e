import type { FileError } from "./types";

export class ApiError extends Error {
  constructor(
    /** 0 when no answer came. */
    readonly status: number,
    detail: string,
    readonly errors: FileError[] = [],
  ) {
    super(detail);
  }
}

export const statusOf = (error: unknown) => (error instanceof ApiError ? error.status : undefined);
