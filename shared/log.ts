import { pino, type Logger } from 'pino';

/** Only these parts of an error are logged: a driver's other properties (`detail`, `command`) can hold rows or secrets. */
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  return { type: error.name, message: error.message, code: (error as { code?: unknown }).code, stack: error.stack };
}

/** JSON lines on stderr, which leaves stdout to the stdio transport and to command output. Pass errors as `err`. */
export const log: Logger = pino(
  {
    formatters: { level: (level) => ({ level }) },
    serializers: { err: describeError },
    timestamp: pino.stdTimeFunctions.isoTime,
  },
  pino.destination({ fd: 2, sync: true }),
);
