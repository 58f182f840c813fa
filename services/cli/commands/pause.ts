import { withPauses } from '../pauses.js';

export function run(appPath: string, { caller }: { caller?: string }): Promise<void> {
  return withPauses(appPath, async ({ pause }) => {
    const { changed, isUnknownCaller } = await pause.mutate({ caller });
    const whom = caller ?? 'everyone';
    console.log(
      changed
        ? `AI writes are paused for ${whom}, on every replica within 2 seconds. Reads go on.`
        : `AI writes were already paused for ${whom}.`,
    );
    if (isUnknownCaller) {
      console.error(
        `But no caller with that id has called in the last 24 hours, so this may stop nobody. A user of an outside issuer goes by the subject of their tokens, not by an email. The console's Callers page lists the ids.`,
      );
    }
  });
}
