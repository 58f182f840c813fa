import { useMutation } from '@tanstack/react-query';
import { useId, type ReactNode, type SubmitEvent } from 'react';
import { admin } from '../api.js';
import { Dialog } from '../ui/dialog.js';
import { Problem } from '../ui/states.js';

export function NewUser({ roles, onClose }: { roles: readonly string[]; onClose(): void }): ReactNode {
  const formId = useId();
  const create = useMutation(admin.users.create.mutationOptions());
  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const user = Object.fromEntries(new FormData(event.currentTarget)) as Record<'email' | 'password' | 'role', string>;
    create.mutate(user, { onSuccess: onClose });
  }
  return (
    <Dialog
      title="Add a user"
      onClose={onClose}
      actions={
        <>
          <button onClick={onClose}>Cancel</button>
          <button className="primary" form={formId} disabled={create.isPending}>
            Add
          </button>
        </>
      }
    >
      <form id={formId} className="stack" onSubmit={submit}>
        <label className="field">
          Email
          <input name="email" type="email" required autoComplete="off" />
        </label>
        <label className="field">
          Password
          <input name="password" type="password" required autoComplete="new-password" />
        </label>
        <label className="field">
          Role
          <select name="role" defaultValue="viewer">
            {roles.map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </label>
      </form>
      <Problem error={create.error} />
    </Dialog>
  );
}
