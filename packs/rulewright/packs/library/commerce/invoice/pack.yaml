name: commerce/invoice
version: 1.0.0
description: An invoice whose line totals, tax and total are right to the cent, at the catalogue's prices.
license: MIT

params:
  catalogue_prices: {type: boolean, default: true, description: 'Require the prices in context["catalogue"].'}
  tax_per_line: {type: boolean, default: false, description: Round the tax of each line and not that of the subtotal.}

rules:
  - id: invoice.shape
    check: json.schema
    with:
      schema:
        type: object
        required: [lines, subtotal, tax, total]
        properties:
          lines:
            type: array
            minItems: 1
            items:
              type: object
              required: [sku, quantity, unit_price, total]
              properties:
                sku: {type: string}
                quantity: {type: number, exclusiveMinimum: 0}
                unit_price: {type: number, minimum: 0}
                total: {type: number}
          subtotal: {type: number}
          tax: {type: number}
          total: {type: number}

  # With `at`, `output` is each line in turn, and every wrong line gets a finding of its own.
  - id: line.price
    check: expr
    if_param: catalogue_prices
    after: [invoice.shape]
    at: $.lines[*]
    with:
      expr: output["sku"] in context["catalogue"] and output["unit_price"] == context["catalogue"][output["sku"]]
    hint: Use a SKU from the catalogue, at its price.
  - id: line.total
    check: expr
    after: [invoice.shape]
    at: $.lines[*]
    with: {expr: 'output["total"] == cents(output["quantity"] * output["unit_price"])'}
    hint: Multiply the quantity by the unit price, and round half a cent up.

  - id: invoice.subtotal
    check: expr
    after: [invoice.shape]
    with: {expr: 'output["subtotal"] == sum(line["total"] for line in output["lines"])'}
    hint: Add up the line totals.
  - id: invoice.tax
    check: expr
    unless_param: tax_per_line
    after: [invoice.shape]
    with: {expr: 'output["tax"] == cents(output["subtotal"] * context["tax_rate"])'}
    hint: Apply the tax rate to the subtotal, and round half a cent up.
  - id: invoice.line_tax
    check: expr
    if_param: tax_per_line
    after: [invoice.shape]
    with: {expr: 'output["tax"] == sum(cents(line["total"] * context["tax_rate"]) for line in output["lines"])'}
    hint: Apply the tax rate to each line, round half a cent up, and add the results.
  - id: invoice.total
    check: expr
    after: [invoice.shape]
    with: {expr: 'output["total"] == output["subtotal"] + output["tax"]'}
    hint: Add the tax to the subtotal.

tests:
  - name: a right invoice, in which binary floats would not add up
    output: &invoice
      lines: &lines
        - {sku: PEN, quantity: 3, unit_price: 1.1, total: 3.3}
        - {sku: CORD, quantity: 1.5, unit_price: 0.35, total: 0.53}
      subtotal: 3.83
      tax: 0.57
      total: 4.4
    context: &shop {tax_rate: 0.15, catalogue: {PEN: 1.1, CORD: 0.35}}
    expect: pass
  - name: the same invoice where tax is rounded line by line
    params: {tax_per_line: true}
    output: *invoice
    context: *shop
    fails: [invoice.line_tax]
  - name: tax rounded line by line
    params: {tax_per_line: true}
    output: {lines: *lines, subtotal: 3.83, tax: 0.58, total: 4.41}
    context: *shop
    expect: pass
  - name: tax a cent too high
    output: {lines: *lines, subtotal: 3.83, tax: 0.58, total: 4.41}
    context: *shop
    fails: [invoice.tax]
  - name: a subtotal a cent too low
    output: {lines: *lines, subtotal: 3.82, tax: 0.57, total: 4.39}
    context: *shop
    fails: [invoice.subtotal]
  - name: a total a cent too high
    output: {lines: *lines, subtotal: 3.83, tax: 0.57, total: 4.41}
    context: *shop
    fails: [invoice.total]
  - name: half a cent rounded down
    output: {lines: [{sku: CORD, quantity: 1.5, unit_price: 0.35, total: 0.52}], subtotal: 0.52, tax: 0.08, total: 0.6}
    context: *shop
    fails: [line.total]
  - name: a price that the agent made up
    output: &discounted {lines: [{sku: PEN, quantity: 1, unit_price: 1, total: 1}], subtotal: 1, tax: 0.15, total: 1.15}
    context: *shop
    fails: [line.price]
  - name: a product that the agent made up
    output: {lines: [{sku: INK, quantity: 1, unit_price: 1, total: 1}], subtotal: 1, tax: 0.15, total: 1.15}
    context: *shop
    fails: [line.price]
  - name: any price, where there is no catalogue
    params: {catalogue_prices: false}
    output: *discounted
    context: {tax_rate: 0.15}
    expect: pass
  - name: no lines
    output: {lines: [], subtotal: 0, tax: 0, total: 0}
    context: *shop
    fails: [invoice.shape]
  - name: no tax rate was given
    output: *invoice
    context: {catalogue: {PEN: 1.1, CORD: 0.35}}
    expect: undecided
