import type { ServerResponse } from 'node:http';
import { TRPCError, type TRPC_ERROR_CODE_KEY } from '@trpc/server';
import { ZodError } from 'zod';
import { LimitError, PosternError, type ErrorBody, type ErrorCode } from '../../../../shared/errors.js';
import { log } from '../../../../shared/log.js';
import { ProviderError } from '../../features/agents/errors.js';

/** A user is over the rate limit. */
export class ThrottledError extends LimitError {
  /** True for one refusal in each of the user's windows, across all cores. */
  readonly isFirstInWindow: boolean;

  constructor(message: string, retryAfterMs: number, isFirstInWindow: boolean) {
    super(message, retryAfterMs);
    this.isFirstInWindow = isFirstInWindow;
  }
}

const TRPC_CODES: Record<ErrorCode, TRPC_ERROR_CODE_KEY> = {
  invalid_input: 'BAD_REQUEST',
  not_found: 'NOT_FOUND',
  forbidden: 'FORBIDDEN',
  conflict: 'CONFLICT',
  precondition_failed: 'PRECONDITION_FAILED',
  approval_pending: 'PRECONDITION_FAILED',
  limit_reached: 'TOO_MANY_REQUESTS',
  failed: 'INTERNAL_SERVER_ERROR',
  unavailable: 'SERVICE_UNAVAILABLE',
};

/** For the refusals that tRPC makes by itself. The rest are about the request's form. */
const POSTERN_CODES: Partial<Record<TRPC_ERROR_CODE_KEY, ErrorCode>> = {
  UNAUTHORIZED: 'forbidden',
  FORBIDDEN: 'forbidden',
  NOT_FOUND: 'not_found',
};

/** Gives a `PosternError`, bare or as tRPC wraps it, the tRPC code and HTTP status that match its own. */
export function toTrpcError(error: unknown): TRPCError {
  const cause = error instanceof TRPCError ? error.cause : error;
  if (cause instanceof LimitError) return new TRPCError({ code: 'TOO_MANY_REQUESTS', cause });
  if (cause instanceof ProviderError) return new TRPCError({ code: 'BAD_GATEWAY', cause });
  if (cause instanceof PosternError) return new TRPCError({ code: TRPC_CODES[cause.code], cause });
  return error instanceof TRPCError ? error : new TRPCError({ code: 'INTERNAL_SERVER_ERROR', cause });
}

export function isUnexpected({ code, cause }: TRPCError): boolean {
  return code === 'INTERNAL_SERVER_ERROR' && !(cause instanceof PosternError);
}

export function logIfUnexpected(error: TRPCError, path: string | undefined): void {
  if (isUnexpected(error)) log.error({ err: error.cause ?? error, path }, 'A tRPC call failed');
}

export function setFailureHeaders({ code, cause }: TRPCError, response: ServerResponse): void {
  if (response.headersSent) return;
  if (cause instanceof LimitError) response.setHeader('retry-after', cause.retryAfterSeconds);
  if (code === 'SERVICE_UNAVAILABLE') response.setHeader('retry-after', '1');
  if (code === 'UNAUTHORIZED') response.setHeader('www-authenticate', 'Bearer');
}

/** What the caller may see of an error. */
export function errorBodyOf(error: TRPCError): ErrorBody {
  const { cause } = error;
  if (cause instanceof PosternError) return cause.body;
  if (isUnexpected(error))
    return { code: 'failed', message: 'The call failed inside the server. Its log has the cause.' };
  const issue = cause instanceof ZodError ? cause.issues[0] : undefined;
  const field = issue?.path.join('.');
  if (issue && field) return { code: 'invalid_input', message: `"${field}": ${issue.message}`, field };
  return { code: POSTERN_CODES[error.code] ?? 'invalid_input', message: issue?.message ?? error.message };
}
