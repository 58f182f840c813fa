import { builtInAuth } from '../../features/identity/built-in.js';
import { setByAdmins } from '../../model/attributes.js';
import { activityInput, listActivity } from '../console/activity.js';
import { callDetail, undoStates } from '../console/call-detail.js';
import { callerNames } from '../console/caller-names.js';
import { exportActivity } from '../console/export.js';
import { callerReport } from '../console/caller-report.js';
import { readGatewaySettings } from '../console/gateway-settings.js';
import { health } from '../console/health.js';
import { limitUse } from '../console/limit-use.js';
import { watchActivity } from '../console/live.js';
import { recentNames } from '../console/recent-names.js';
import { recordChanges, recordReads, recordTables } from '../console/record-history.js';
import { toolReport } from '../console/tool-report.js';
import { traffic } from '../console/traffic.js';
import { adminProcedure, router } from '../procedures/trpc.js';
import { accessRouters } from './access-router.js';
import { eraseRouter } from './erase-router.js';
import { pausesRouter } from './pauses-router.js';
import { queryAs } from './query-as.js';
import { undoRouter } from './undo-router.js';

/** What operators do, from the console or the command line. It is the same for every app. */
export const adminRouter = router({
  app: adminProcedure.query(({ ctx: { app } }) => {
    const { name, version, description, revision, roles, hasAuth, skipped, warnings } = app;
    return { name, version, description, revision, roles, hasAuth, skipped, warnings };
  }),
  undo: undoRouter,
  erase: eraseRouter,
  pauses: pausesRouter,
  query: queryAs,
  ...accessRouters,
  me: adminProcedure.query(async ({ ctx: { caller, app, core } }) => ({
    name: caller.email ?? (await callerNames(core, [caller.id]))(caller.id),
    id: caller.id,
    managesUsers: builtInAuth(app, core.config) !== undefined,
    outsideIssuer: core.config.OAUTH_ISSUER,
    hasAttributes: setByAdmins(app.attributes).length > 0,
    groups: app.auth?.groups.map(({ name }) => name) ?? [],
  })),
  activity: router({
    list: adminProcedure.input(activityInput).query(({ ctx, input }) => listActivity(ctx.core, input)),
    watch: watchActivity,
    get: callDetail,
    undoStates,
    export: exportActivity,
    recentNames,
  }),
  records: router({ tables: recordTables, changes: recordChanges, reads: recordReads }),
  callers: router({ report: callerReport, limits: limitUse }),
  traffic,
  health,
  gateway: adminProcedure.query(async ({ ctx: { core } }) => {
    const settings = await readGatewaySettings(core.database);
    return settings ? { ...settings, command: core.command } : null;
  }),
  tools: toolReport,
});

/** The part of `/trpc` that is the same for every app, as a client sees it. */
export const adminApi = router({ admin: adminRouter });

export type AdminApi = typeof adminApi;
