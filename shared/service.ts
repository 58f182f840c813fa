/** A started service. */
export interface Service {
  /** Its origin. A gateway on stdio has none. */
  readonly url?: string;
  /** Stops taking calls, finishes those in flight, flushes and lets go of everything. */
  close(): Promise<void>;
}
