import type { SendMailOptions } from 'nodemailer';
import { requestTitle } from '../../../../shared/request-summary.js';
import type { Core } from '../../data/context.js';
import { APPROVALS_PATH } from '../approvals/hold.js';
import type { ApprovalRequest } from '../approvals/model.js';

const MOST_LISTED = 10;

function requesterOf({ caller: { type, email, role } }: ApprovalRequest): string {
  if (type === 'token') return `the ${role} token`;
  return email ?? `a ${type === 'client' ? 'service' : 'user'} with the role ${role}`;
}

/** Plain text, of the app's names and counts. Values, arguments and a client's own name stay out. */
export function approvalMessage({ app, baseUrl }: Core, requests: readonly ApprovalRequest[]): SendMailOptions {
  const inbox = baseUrl + APPROVALS_PATH;
  const entries = requests
    .slice(0, MOST_LISTED)
    .map((request) =>
      [
        requestTitle(request),
        `  Asked by an AI for ${requesterOf(request)}`,
        `  Expires ${request.expiresAt.toISOString().slice(0, 16).replace('T', ' ')} UTC`,
        `  ${inbox}/${request.id}`,
      ].join('\n'),
    );
  const more = requests.length - entries.length;
  const waiting = requests.length === 1 ? 'A request waits' : `${requests.length} requests wait`;
  return {
    subject: `[${app.name}] ${waiting} for your approval`,
    text: [
      `${waiting} for your approval in ${app.name}.`,
      ...entries,
      ...(more > 0 ? [`And ${more} more.`] : []),
      `Opening a link decides nothing. Sign in to see the changes, and to approve or reject them:\n${inbox}\n`,
    ].join('\n\n'),
    headers: { 'Auto-Submitted': 'auto-generated' },
  };
}
