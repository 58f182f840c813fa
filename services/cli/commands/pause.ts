import { withAdmin } from '../admin.js';

export async function run(appPath: string, { caller }: { caller?: string }): Promise<void> {
  const { changed } = await withAdmin(appPath, ({ pauses }) => pauses.pause.mutate({ caller }));
  const whom = caller ?? 'everyone';
  console.log(
    changed
      ? `AI writes are paused for ${whom}, on every replica within 2 seconds. Reads go on.`
      : `AI writes were already paused for ${whom}.`,
  );
}
