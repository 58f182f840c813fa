import { withAdmin } from '../admin.js';
import { allPages, printList, type Format } from '../listing.js';

export async function list(appPath: string, user: string | undefined, format: Format): Promise<void> {
  const grants = await withAdmin(appPath, (admin) =>
    allPages((paging) => admin.grants.list.query({ user, ...paging })),
  );
  printList(grants, format, {
    ID: ({ id }) => id,
    USER: ({ email }) => email,
    ACCESS: ({ readOnly }) => (readOnly ? 'read' : 'read, write'),
    SINCE: ({ grantedAt }) => grantedAt.slice(0, 10),
    'CLIENT ID': ({ clientId }) => clientId,
    CLIENT: ({ clientName }) => clientName,
  });
}

export async function revoke(appPath: string, id: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.grants.revoke.mutate({ id }));
  console.log('The grant is revoked.');
}
