import { setTimeout as sleep } from 'node:timers/promises';
import { Counter } from 'prom-client';
import { newCallId } from '../../../../shared/call-id.js';
import { log } from '../../../../shared/log.js';
import { startAtZero } from '../../../../shared/metrics.js';
import type { CallContext } from '../../data/context.js';
import { FROM_API } from '../../data/origin.js';
import { mayMeet, unmetRequirements } from '../approvals/approvers.js';
import { newRequests } from '../approvals/hold.js';
import type { ApprovalRequest } from '../approvals/model.js';
import { mayReadChanges } from '../approvals/readable.js';
import { findRequests } from '../approvals/store.js';
import type { Closable } from '../feature.js';
import { userAsCaller } from '../identity/api-callers.js';
import { builtInAuth } from '../identity/built-in.js';
import { OutboundError } from '../outbound/outbound-error.js';
import { sendMail } from '../outbound/send-mail.js';
import type { MailingCore } from './context.js';
import { approvalMessage } from './message.js';
import { claimTurn, dueApprovers, endTurn, untoldRequestIds, type Approver } from './store.js';

const POLL_SECONDS = 30;
const SEND_MS = 30_000;
/** Longer than a send. If its core dies, another takes the approver over after this. */
const CLAIM_SECONDS = 120;
/** A database that is away must not hold up the stop. */
const CLOSE_MS = 2000;
const APPROVERS_AT_ONCE = 100;
const REQUESTS_AT_ONCE = 200;

const mails = new Counter({
  name: 'postern_approval_mails_total',
  help: 'Mails to approvers',
  labelNames: ['outcome'],
});
startAtZero(mails, 'outcome', ['sent', 'failed']);

/** Those that this person could decide now, by the same checks as a decision. */
async function decidableBy(core: MailingCore, approver: Approver, ids: string[]): Promise<ApprovalRequest[]> {
  const { app } = core;
  if (!app.roles.includes(approver.role)) return [];
  const caller = await userAsCaller(core, approver);
  const context: CallContext = { core, app, caller, origin: FROM_API, callId: newCallId() };
  const decidable: ApprovalRequest[] = [];
  for (const request of (await findRequests(context, (rows) => rows.whereIn('id', ids))).toReversed()) {
    const isAsked =
      request.status === 'pending' && unmetRequirements(request).some((each) => mayMeet(caller, each, request));
    if (isAsked && (await mayReadChanges(context, request))) decidable.push(request);
  }
  return decidable;
}

/** Resolves to false if the server has certainly not taken the mail. Even a refusal ends once its cause is mended. */
async function send(
  core: MailingCore,
  { id, email }: Approver,
  requests: ApprovalRequest[],
  stop: AbortSignal,
): Promise<boolean> {
  try {
    await sendMail(
      core.config,
      { ...approvalMessage(core, requests), to: { name: '', address: email } },
      SEND_MS,
      stop,
    );
    mails.inc({ outcome: 'sent' });
    return true;
  } catch (error) {
    if (!stop.aborted) {
      mails.inc({ outcome: 'failed' });
      log.warn({ userId: id, reason: (error as Error).message }, 'An approver could not be mailed');
    }
    return error instanceof OutboundError && error.sent;
  }
}

/** One mail covers all that the approver has not been told of. */
async function tell(core: MailingCore, approver: Approver, stop: AbortSignal): Promise<void> {
  const { database, config } = core;
  const interval = config.APPROVAL_MAIL_INTERVAL_SECONDS;
  if (!(await claimTurn(database, approver.id, Math.max(CLAIM_SECONDS, interval)))) return;
  const ids = await untoldRequestIds(database, approver.id, REQUESTS_AT_ONCE);
  const requests = await decidableBy(core, approver, ids);
  if (requests.length === 0) return endTurn(database, approver.id, ids, 0);
  const isDealtWith = await send(core, approver, requests, stop);
  // Another core takes over at once a mail that this one's stop has cut off.
  await endTurn(database, approver.id, isDealtWith ? ids : [], stop.aborted && !isDealtWith ? 0 : interval);
}

/** Mails approvers in the background. All that it needs is in the database, so a call never waits for it. */
export function startMailer(core: MailingCore): Closable {
  const { SMTP_URL, SMTP_FROM, APPROVAL_MAIL_INTERVAL_SECONDS } = core.config;
  if (!SMTP_URL || !SMTP_FROM) return { close: async () => undefined };
  const stop = new AbortController();
  let isWanted = false;
  let running: Promise<void> | undefined;
  const logFailure = (err: unknown): void =>
    void (stop.signal.aborted || log.warn({ err }, 'Mailing approvers failed, and will be tried again'));

  async function round(): Promise<void> {
    if (!builtInAuth(core.app, core.config)) return;
    const approvers = await dueApprovers(core.database, APPROVERS_AT_ONCE);
    for (const approver of approvers)
      if (!stop.signal.aborted) await tell(core, approver, stop.signal).catch(logFailure);
  }

  async function run(): Promise<void> {
    while (isWanted) {
      isWanted = false;
      await round().catch(logFailure);
    }
    running = undefined;
  }

  function wake(): void {
    isWanted = true;
    running ??= run();
  }

  const timer = setInterval(wake, Math.min(POLL_SECONDS, APPROVAL_MAIL_INTERVAL_SECONDS) * 1000).unref();
  newRequests.on('held', wake);
  wake();
  return {
    // A send is cut off, and how far it got is noted, so that a restart neither repeats a mail nor loses one.
    async close() {
      isWanted = false;
      stop.abort();
      clearInterval(timer);
      newRequests.off('held', wake);
      await Promise.race([running, sleep(CLOSE_MS, undefined, { ref: false })]);
    },
  };
}
