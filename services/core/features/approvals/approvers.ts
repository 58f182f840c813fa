import { isDeepStrictEqual } from 'node:util';
import type { Caller } from '../../../../shared/caller.js';
import { isGranted, mayWrite } from '../../data/policy/grants.js';
import type { Requirement } from '../../model/app.js';
import { CALLER } from '../../model/app-file/approval.js';
import type { ApprovalRequest } from './model.js';

type Asked = Pick<ApprovalRequest, 'caller' | 'surface' | 'createdAt'>;

export const isOwn = (request: Pick<ApprovalRequest, 'caller'>, { id }: Caller): boolean => request.caller.id === id;

/** One user's tokens may be for different tenants. What was said in one's request is not for the other. */
export function isOfOtherTenant(request: Pick<ApprovalRequest, 'caller'>, caller: Caller): boolean {
  return isOwn(request, caller) && !isDeepStrictEqual({ ...request.caller.claims }, { ...caller.claims });
}

export function reasonFor(caller: Caller, request: ApprovalRequest): string | undefined {
  return request.status === 'rejected' && isOfOtherTenant(request, caller) ? undefined : (request.reason ?? undefined);
}

/** Whether the app file lets this person decide the requirement. They must also be able to read what it changes. */
export function mayMeet(person: Caller, { by, escalation }: Requirement, request: Asked): boolean {
  if (!mayWrite(person)) return false;
  if (isOwn(request, person)) {
    // An AI client that also holds a token for the API is still not the person behind it.
    const isSameClient = request.surface === 'mcp' && person.clientId && person.clientId === request.caller.clientId;
    return by.includes(CALLER) && person.type !== 'client' && !isSameClient;
  }
  const hasEscalated = escalation && Date.now() >= request.createdAt.getTime() + escalation.afterMs;
  return isGranted(hasEscalated ? [...by, escalation.to] : by, person);
}

export function requirementsFor(person: Caller, request: ApprovalRequest): Requirement[] {
  return request.requirements.filter((requirement) => mayMeet(person, requirement, request));
}

/** Those that no approval has met yet. */
export function unmetRequirements({ requirements, decisions }: ApprovalRequest): Requirement[] {
  return requirements.filter(({ source }) => !decisions.some(({ sources }) => sources.includes(source)));
}
