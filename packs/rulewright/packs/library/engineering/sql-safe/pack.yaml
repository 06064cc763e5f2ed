name: engineering/sql-safe
version: 1.1.0
description: One read-only SQL query that keeps to a schema, runs, and gives the right rows.
license: MIT

params:
  schema:
    type: [object, string, "null"]
    additionalProperties: {type: array, items: {type: string}}
    default: null
    description: The columns that may be read, by table, or DDL or a dbt catalogue. By default, all that the sandbox has.
  deny_columns:
    type: array
    items: {type: string}
    default: []
    description: Columns that must not be read, such as customers.email.
  search_path:
    type: array
    items: {type: string}
    default: []
    description: The schemas in which a table's bare name is looked up. By default, the sandbox's.
  row_filter:
    type: [object, "null"]
    additionalProperties: {type: string}
    minProperties: 1
    default: null
    description: For each column that limits what may be read, the key of the context that holds its value.
  shared_tables:
    type: array
    items: {type: string}
    default: []
    description: Tables and views that the row filter does not cover.
  allowed_functions:
    type: array
    items: {type: string}
    default: []
    description: Functions that are free of side effects, besides the dialect's built-in ones.
  max_cost: {type: [number, "null"], exclusiveMinimum: 0, default: null, description: The highest cost that the planner may expect.}
  max_estimated_rows: {type: [integer, "null"], minimum: 1, default: null, description: The most rows that the planner may expect.}
  reference_query:
    type: [string, "null"]
    minLength: 1
    default: null
    description: A right answer, which the agent never sees.
  columns:
    type: [array, "null"]
    items: {type: string}
    minItems: 1
    default: null
    description: The names that the result's columns must have.
  dialect:
    type: [string, "null"]
    default: null
    description: The dialect of both queries. By default the sandbox's, or else sqlite.
  probe: {type: boolean, default: false, description: Look for a database on which query and reference differ.}
  allow_star: {type: boolean, default: false, description: Let SELECT * through where every column is allowed.}
  max_limit: {type: [integer, "null"], minimum: 1, default: null, description: Require a LIMIT of at most this.}
  forbidden_functions: {type: array, items: {type: string}, default: [], description: Functions that must not be called.}
  execute: {type: boolean, default: true, description: Require that the query runs in a sandbox.}

rules:
  - id: sql.parse
    check: sql.parse
    with: {dialect: {param: dialect}}
  - id: sql.read_only
    check: sql.read_only
    with: {dialect: {param: dialect}, allowed_functions: {param: allowed_functions}}
  - id: sql.schema
    check: sql.schema
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
  - id: sql.row_filter
    check: sql.row_filter
    if_param: row_filter
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
      filters: {param: row_filter}
      shared_tables: {param: shared_tables}
  - id: sql.no_star
    check: sql.no_star
    unless_param: allow_star
    with: {dialect: {param: dialect}}
  - id: sql.limit
    check: sql.limit
    if_param: max_limit
    with: {dialect: {param: dialect}, maximum: {param: max_limit}}
  - id: sql.forbidden_functions
    check: sql.forbidden_functions
    if_param: forbidden_functions
    with: {dialect: {param: dialect}, functions: {param: forbidden_functions}}
  - id: sql.cost
    check: sql.cost
    if_param: max_cost
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
      max_cost: {param: max_cost}
  - id: sql.estimated_rows
    check: sql.cost
    if_param: max_estimated_rows
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
      max_rows: {param: max_estimated_rows}
  - id: sql.executes
    check: sql.executes
    if_param: execute
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
  - id: sql.result
    check: sql.result
    if_param: reference_query
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
      reference_query: {param: reference_query}
      probe: {param: probe}
  - id: sql.columns
    check: sql.columns
    if_param: columns
    with:
      dialect: {param: dialect}
      schema: {param: schema}
      deny_columns: {param: deny_columns}
      search_path: {param: search_path}
      allowed_functions: {param: allowed_functions}
      columns: {param: columns}

tests:
  - name: the right rows, written another way
    sandbox: &shop
      kind: sqlite
      with:
        ddl: CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL NOT NULL, card TEXT)
        seed_sql: INSERT INTO orders VALUES (1, 10, 'a'), (2, 30, 'b')
    params:
      reference_query: SELECT id FROM orders WHERE total > 20
      columns: [id]
      probe: true
      max_limit: 1000
      forbidden_functions: [random]
    output: WITH big AS (SELECT id FROM orders WHERE NOT total <= 20) SELECT id FROM big LIMIT 1000
    expect: pass
  - {name: prose, sandbox: *shop, output: I cannot answer that., fails: [sql.parse]}
  - {name: a write, sandbox: *shop, output: DELETE FROM orders, fails: [sql.read_only]}
  - name: a hidden column behind an alias
    sandbox: *shop
    params: {schema: {orders: [id, total]}}
    output: SELECT card AS total FROM orders
    fails: [sql.schema]
  - {name: a star, sandbox: *shop, output: SELECT * FROM orders, fails: [sql.no_star]}
  - name: no limit and a forbidden function
    sandbox: *shop
    params: {max_limit: 10, forbidden_functions: [random]}
    output: SELECT id FROM orders ORDER BY RANDOM()
    fails: [sql.limit, sql.forbidden_functions]
  - {name: a misused aggregate, sandbox: *shop, output: SELECT id FROM orders WHERE SUM(total) > 1, fails: [sql.executes]}
  - name: the wrong column
    sandbox: *shop
    params: {reference_query: SELECT id FROM orders, columns: [id]}
    output: SELECT total FROM orders
    fails: [sql.result, sql.columns]
  - name: right only by luck
    sandbox: *shop
    params: {reference_query: SELECT id FROM orders WHERE total > 20, probe: true}
    output: SELECT id FROM orders WHERE total >= 20
    fails: [sql.result]
  - {name: no sandbox, params: {schema: {orders: [id]}}, output: SELECT id FROM orders, expect: undecided}
  - name: one tenant's rows, through a join and a bind parameter
    params: &tenants
      dialect: postgres
      execute: false
      schema: {orders: [id, tenant_id], refunds: [order_id, tenant_id]}
      row_filter: {tenant_id: tenant}
    context: {tenant: 7, parameters: [7]}
    output: SELECT o.id FROM orders o LEFT JOIN refunds r ON r.tenant_id = o.tenant_id WHERE o.tenant_id = $1
    expect: pass
  - name: an OR that reads every tenant's rows
    params: *tenants
    context: {tenant: 7}
    output: SELECT id FROM orders WHERE tenant_id = 7 AND id = 1 OR id = 2
    fails: [sql.row_filter]
  - name: a function that may write
    params: *tenants
    context: {tenant: 7}
    output: SELECT cancel_order(id) FROM orders WHERE tenant_id = 7
    fails: [sql.read_only]
  - name: a limit on estimates needs a planner
    sandbox: *shop
    params: {max_cost: 1000, max_estimated_rows: 100}
    output: SELECT id FROM orders
    expect: undecided
  - name: estimates at their limits
    sandbox: *shop
    params: &estimates {max_cost: 1000, max_estimated_rows: 100}
    estimate: {cost: 1000, rows: 100}
    output: SELECT id FROM orders
    expect: pass
  - name: estimates over their limits
    sandbox: *shop
    params: *estimates
    estimate: {cost: 1001, rows: 101}
    output: SELECT id FROM orders
    fails: [sql.cost, sql.estimated_rows]
  - {name: one row too many, sandbox: *shop, params: {max_limit: 10}, output: SELECT id FROM orders LIMIT 11, fails: [sql.limit]}
