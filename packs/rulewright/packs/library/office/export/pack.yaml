name: office/export
version: 1.0.0
description: An exported table with no personal data, secrets or live formulas.
license: MIT

params:
  pii:
    type: array
    items: {enum: [email, phone, card, iban, ssn, ip]}
    default: [email, phone, card, iban, ssn]
    description: The personal data to look for in every cell.
  private_columns:
    type: array
    items: {type: string}
    description: Columns that must be absent, empty or masked, by the last words of their headers.
    default:
      - password
      - password hash
      - passwd
      - secret
      - api key
      - private key
      - access token
      - refresh token
      - session token
      - cvv
      - card number
      - ssn
      - social security number
      - national insurance number
      - passport number
      - date of birth
      - birth date
      - birthdate
      - dob
      - home address
      - phone
      - phone number
  allow: {type: array, items: {type: string}, default: [], description: Values that may appear in a cell.}

rules:
  - id: export.readable
    check: media.readable
  - id: export.pii
    check: text.pii_free
    if_param: pii
    with: {types: {param: pii}, allow: {param: allow}}
  - id: export.secrets
    check: text.secret_free
    with: {allow: {param: allow}}
  - id: export.columns
    check: media.forbidden_columns
    if_param: private_columns
    with: {columns: {param: private_columns}}
  - id: export.formulas
    check: media.no_formulas

tests:
  - name: negative amounts, a dash, a masked column and an escaped formula
    artifacts: [samples/orders.csv]
    expect: pass
  - name: an address in a note, and a column of birth dates
    artifacts: [samples/customers.csv]
    fails: [export.pii, export.columns]
  - name: the same, where the reader may have both
    params: {allow: ["@example.com"], private_columns: []}
    artifacts: [samples/customers.csv]
    expect: pass
  - name: a password in a connection string
    artifacts: [samples/services.csv]
    fails: [export.secrets]
  - name: a comment that a spreadsheet would run
    artifacts: [samples/comments.csv]
    fails: [export.formulas]
  - name: no file at all
    output: The export is attached.
    fails: [export.readable]
