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

/** No answer, a proxy's word that there is none, or the server's that something it needs is away. */
export const isOutage = (error: unknown) => [0, 502, 503, 504].includes(statusOf(error) ?? -1);
