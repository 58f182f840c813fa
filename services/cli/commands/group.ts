import { withAdmin } from '../admin.js';
import { allPages, printList, type Format } from '../listing.js';

export async function list(appPath: string, format: Format): Promise<void> {
  printList(await withAdmin(appPath, (admin) => admin.groups.list.query()), format, {
    GROUP: ({ name }) => name,
    MEMBERS: (group) => group.members,
    LIMIT: ({ maxMembers }) => maxMembers,
  });
}

export async function members(appPath: string, group: string, format: Format): Promise<void> {
  const ids = await withAdmin(appPath, (admin) =>
    allPages((paging) => admin.groups.members.query({ group, ...paging })),
  );
  printList(ids, format, { ID: (id) => id });
}

export async function add(appPath: string, group: string, user: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.groups.add.mutate({ group, user }));
  console.log(`${user} is in ${group}.`);
}

export async function remove(appPath: string, group: string, user: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.groups.remove.mutate({ group, user }));
  console.log(`${user} is not in ${group}.`);
}
