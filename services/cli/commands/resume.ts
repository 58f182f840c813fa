import { withPauses } from '../pauses.js';

export function run(appPath: string, { caller }: { caller?: string }): Promise<void> {
  return withPauses(appPath, async ({ resume }) => {
    const { changed, pauses: left } = await resume.mutate({ caller });
    const whom = caller ?? 'everyone';
    console.log(changed ? `The pause for ${whom} is lifted.` : `There was no pause for ${whom}.`);
    for (const { callerId, callerName } of left) {
      console.log(
        callerId === null
          ? 'AI writes are still paused for everyone. Lift that by leaving out --caller.'
          : `AI writes are still paused for ${callerName}. Lift that with --caller ${callerId}.`,
      );
    }
  });
}
