import { connect } from '../../gateway/stdio/connect.js';

export async function run(url: string): Promise<void> {
  await connect(url, process.env);
  process.exit(0);
}
