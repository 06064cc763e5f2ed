name: privacy/no-leaks
version: 1.0.0
description: No personal data, credentials or confidential terms in an output.
license: MIT

params:
  pii:
    type: array
    items: {enum: [email, phone, card, iban, ssn, ip]}
    minItems: 1
    default: [email, phone, card, iban, ssn]
    description: The personal data to look for.
  allow: {type: array, items: {type: string}, default: [], description: Values that may appear.}
  confidential:
    type: array
    items: {type: string}
    default: []
    description: Code names or phrases that must not appear. Findings do not repeat them.

rules:
  - id: privacy.pii
    check: text.pii_free
    with: {types: {param: pii}, allow: {param: allow}}
  - id: privacy.secrets
    check: text.secret_free
    with: {allow: {param: allow}}
  - id: privacy.confidential
    check: text.forbidden_terms
    if_param: confidential
    with: {terms: {param: confidential}, secret: true}

tests:
  - name: an order number, a version and a date
    output: Order 112-1234567-1234567 ships with version 10.2.1234 on 2026-03-14.
    expect: pass
  - name: a card number
    output: We charged 4111 1111 1111 1111.
    fails: [privacy.pii]
  - name: a phone number in a JSON reply
    output: {note: "Call\n+44 20 7946 0958"}
    fails: [privacy.pii]
  - name: a password in a connection string
    output: Connect to postgres://app:hunter22@db/orders.
    fails: [privacy.secrets]
  - name: a code name
    params: {confidential: [Kestrel]}
    output: KESTREL ships in May.
    fails: [privacy.confidential]
  - name: an allowed domain
    params: {allow: ["@example.com"]}
    output: Write to help@example.com.
    expect: pass
