export const text = (name: string, more = {}) => ({ name, type: 'single-line-text', ...more });
export const link = (name: string, relatedTable: string, more = {}) => ({
  name,
  type: 'relationship',
  relatedTable,
  ...more,
});
