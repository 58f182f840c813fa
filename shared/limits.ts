/** The stated limits. Past one of them a call is refused before it does any work. */
export const LIMITS = {
  bodyBytes: 1024 * 1024,
  jsonDepth: 32,
  conditions: 50,
  conditionValues: 1000,
  relationHops: 5,
  /** Of one expression or query. */
  sqlBytes: 20 * 1024,
  sqlDepth: 100,
  /** In a caller's SQL: a count or a width, a text that a function repeats, and any value that is put together. */
  sqlSizeArgument: 10_000,
  sqlRepeatedBytes: 100,
  sqlValueBytes: 1024 * 1024,
  sqlCollectedBytes: 16 * 1024 * 1024,
  statementMs: 10_000,
  /** For all the statements of one call on a table, and of a batch or a run. */
  tableCallMs: 20_000,
  longCallMs: 30 * 60_000,
  defaultPageRows: 20,
  pageRows: 200,
  queryPageRows: 1000,
  /** Over tRPC. An AI client's limit is the setting `MCP_MAX_RESULT_BYTES`. */
  pageBytes: 64 * 1024,
  expandedRows: 50,
  batchCalls: 50,
  /** Past this, a batch's further results are ids alone. */
  batchResultBytes: 8 * 1024 * 1024,
  bulkRows: 10_000,
  /** Of all the values that one bulk update sets. */
  bulkValueBytes: 16 * 1024 * 1024,
  /** The other records that the cascades of one bulk delete reach. */
  bulkCascadeRows: 50_000,
  bulkCallMs: 120_000,
  /** Of the records, before and after, in one request for approval. */
  approvalBytes: 32 * 1024 * 1024,
  rejectionReasonLength: 1000,
  idempotencyKeyLength: 200,
} as const;

/** The most tools that VS Code and OpenAI's API take in one request. */
export const MOST_TOOLS = 128;
