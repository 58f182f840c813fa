import { customerCount, orderRow, ordersOf, QUANTITY_STEP, type Dataset } from './rows.js';
import { NEW_ID, ORDER_COLUMNS, PAGE_ROWS, stamped, type Workload } from './workload.js';

export function read(data: Dataset): Workload {
  return {
    data,
    tool: `${data.orders}_read`,
    sql: `select ${ORDER_COLUMNS} from ${data.orders} o where o.id = $1 and o.deleted_at is null`,
    call(draw) {
      let id = (draw % data.rows) + 1;
      while (data.ruled && orderRow(data, id).status === 'draft') id = (id % data.rows) + 1;
      return { args: { id: String(id) }, values: [id], expected: () => [stamped(orderRow(data, id))] };
    },
  };
}

/** The first 20 of one customer's 50 orders. */
export function list(data: Dataset): Workload {
  return {
    data,
    tool: `${data.orders}_list`,
    sql: `select ${ORDER_COLUMNS} from ${data.orders} o
      where o.customer = $1 and o.deleted_at is null order by o.id limit ${PAGE_ROWS}`,
    call(draw) {
      const customer = (draw % customerCount(data)) + 1;
      return {
        args: { filter: [{ field: 'customer', op: 'eq', value: String(customer) }], sort: ['id'], limit: PAGE_ROWS },
        values: [customer],
        expected: (user) =>
          ordersOf(data, customer)
            .filter(({ status, owner }) => !data.ruled || status !== 'draft' || owner === user)
            .slice(0, PAGE_ROWS)
            .map(stamped),
      };
    },
  };
}

export function create(data: Dataset): Workload {
  return {
    data,
    tool: `${data.orders}_create`,
    sql: `insert into ${data.orders} as o (title, status, quantity, total, placed_at, owner, customer)
      values ($1, $2, $3, $4, $5, $6, $7) returning ${ORDER_COLUMNS}`,
    writes: { kind: 'added', rows: 1 },
    call(draw) {
      const { id: _id, ...order } = orderRow(data, (draw % data.rows) + 1);
      const given = { ...order, placed_at: order.placed_at.toISOString() };
      return {
        args: { data: given },
        values: Object.values(given),
        expected: () => [stamped({ ...order, id: NEW_ID })],
      };
    },
  };
}

/** No two calls of a round send the same quantity, so each one changes its row. */
export function update(data: Dataset): Workload {
  return {
    data,
    tool: `${data.orders}_update`,
    sql: `update ${data.orders} o set quantity = $2, updated_at = now()
      where o.id = $1 and o.deleted_at is null returning ${ORDER_COLUMNS}`,
    writes: { kind: 'changed', rows: 1 },
    call(draw, serial) {
      const id = (draw % data.rows) + 1;
      const order = orderRow(data, id);
      const quantity = order.quantity + QUANTITY_STEP * (serial + 1);
      return {
        args: { id: String(id), data: { quantity } },
        values: [id, quantity],
        expected: () => [stamped({ ...order, quantity })],
      };
    },
  };
}

export const BASIC_WORKLOADS = { read, list, create, update };
