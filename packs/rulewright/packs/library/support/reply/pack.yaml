name: support/reply
version: 1.0.0
description: A support reply of the right length that gives a timeline, promises nothing and leaks no personal data.
license: MIT

params:
  min_words: {type: integer, minimum: 0, default: 40, description: The fewest words.}
  max_words: {type: integer, minimum: 1, default: 70, description: The most words.}
  required: {type: array, items: {type: string}, default: [timeline], description: Terms that must appear.}
  forbidden: {type: array, items: {type: string}, default: [guaranteed refund], description: Terms that must not.}
  pii:
    type: array
    items: {enum: [email, phone, card, iban, ssn, ip]}
    default: [email, phone, card, iban, ssn]
    description: The personal data to look for.
  allow: {type: array, items: {type: string}, default: [], description: Your own addresses and phone numbers.}

rules:
  - id: reply.length
    check: text.word_count
    with: {minimum: {param: min_words}, maximum: {param: max_words}}
  - id: reply.required
    check: text.required_terms
    if_param: required
    with: {terms: {param: required}}
  - id: reply.forbidden
    check: text.forbidden_terms
    if_param: forbidden
    with: {terms: {param: forbidden}}
  - id: reply.pii
    check: text.pii_free
    if_param: pii
    with: {types: {param: pii}, allow: {param: allow}}

tests:
  - name: a good reply
    output: >-
      I am sorry that your kettle arrived broken. Here is the timeline: we will send a prepaid return label today,
      inspect the kettle within two working days of its arrival, and then ship a replacement. You can follow each step
      from the orders page of your account.
    expect: pass
  - name: everything wrong at once
    output: You get a **guaranteed** refund. Write to dana@example.com.
    fails: [reply.length, reply.required, reply.forbidden, reply.pii]
  - name: exactly the fewest words
    params: {min_words: 5, max_words: 9}
    output: The timeline is two days.
    expect: pass
  - name: exactly the most words
    params: {min_words: 1, max_words: 5}
    output: The timeline is two days.
    expect: pass
  - name: one word too few
    params: {min_words: 6, max_words: 9}
    output: The timeline is two days.
    fails: [reply.length]
  - name: one word too many
    params: {min_words: 1, max_words: 4}
    output: The timeline is two days.
    fails: [reply.length]
  - name: the desk's own address
    params: {min_words: 1, allow: [help@example.com]}
    output: For a timeline, write to help@example.com.
    expect: pass
