import { withAdmin } from '../admin.js';
import { printList, type Format } from '../listing.js';

export async function list(appPath: string, user: string, format: Format): Promise<void> {
  printList(await withAdmin(appPath, (admin) => admin.assignments.list.query({ user })), format, {
    TABLE: ({ table }) => table,
    ID: ({ recordId }) => recordId,
    ACTIVE: ({ active }) => (active ? 'yes' : ''),
  });
}

export async function add(appPath: string, user: string, table: string, recordId: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.assignments.add.mutate({ user, table, recordId }));
  console.log(`${table} ${recordId} is assigned to ${user}.`);
}

export async function remove(appPath: string, user: string, table: string, recordId: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.assignments.remove.mutate({ user, table, recordId }));
  console.log(`${table} ${recordId} is no longer assigned to ${user}.`);
}

export async function activate(appPath: string, user: string, table: string, recordId: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.assignments.setActive.mutate({ user, record: { table, recordId } }));
  console.log(`${table} ${recordId} is the active assignment of ${user}.`);
}

export async function deactivate(appPath: string, user: string): Promise<void> {
  await withAdmin(appPath, (admin) => admin.assignments.setActive.mutate({ user, record: null }));
  console.log(`${user} has no active assignment.`);
}
