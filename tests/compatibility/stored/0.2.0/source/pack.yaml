
format_version: 1
name: acme/returns
version: 1.0.0
description: Replies of the returns desk.
params:
  max_words: {type: integer, default: 8}
extends: [privacy/no-leaks]
checks:
  acme.rma_number: rma_number.py
rules:
  - {id: length, check: text.word_count, with: {maximum: {param: max_words}}}
  - {id: rma, check: acme.rma_number}
  - {id: polite, check: expr, with: {expr: '"!" not in text'}}
tests:
  - {output: RMA-1042 is booked., expect: pass}
  - {output: Booked!, fails: [rma, polite]}
