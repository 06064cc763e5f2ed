name: office/deliverable
version: 1.1.0
description: A workbook, deck or document that is finished, adds up, leaks nothing and agrees with the reply.
license: MIT

params:
  sheets: {type: array, items: {type: string}, default: [], description: Sheets that must be there.}
  columns: {type: array, items: {type: string}, default: [], description: Column headers that must be there.}
  slides: {type: array, items: {type: string}, default: [], description: Slide titles that must be there.}
  headings: {type: array, items: {type: string}, default: [], description: Headings that must be there.}
  placeholders:
    type: array
    items: {type: string}
    default: [lorem ipsum, TBD, FIXME, "[insert", "[placeholder", your text here]
    description: Words that only a draft has.
  forbidden: {type: array, items: {type: string}, default: [], description: Terms that must not appear.}
  pii:
    type: array
    items: {enum: [email, phone, card, iban, ssn, ip]}
    default: [email, phone, card, iban, ssn]
    description: The personal data to look for.
  allow: {type: array, items: {type: string}, default: [], description: "Values that may appear, such as your address."}
  tolerance: {type: number, minimum: 0, default: 0, description: How far a total of rounded figures may be off.}

rules:
  - id: file.readable
    check: media.readable
  - id: file.sheets
    check: media.required_parts
    if_param: sheets
    with: {sheets: {param: sheets}}
  - id: file.columns
    check: media.required_parts
    if_param: columns
    with: {columns: {param: columns}}
  - id: file.slides
    check: media.required_parts
    if_param: slides
    with: {slides: {param: slides}}
  - id: file.headings
    check: media.required_parts
    if_param: headings
    with: {headings: {param: headings}}
  - id: file.errors
    check: media.no_error_values
  - id: file.totals
    check: media.table_totals
    with: {required: false, tolerance: {param: tolerance}}
  - id: file.placeholders
    check: text.forbidden_terms
    if_param: placeholders
    with: {terms: {param: placeholders}}
    hint: Replace it with the real content.
  - id: file.forbidden
    check: text.forbidden_terms
    if_param: forbidden
    with: {terms: {param: forbidden}}
  - id: file.pii
    check: text.pii_free
    if_param: pii
    with: {types: {param: pii}, allow: {param: allow}}
  - id: file.secrets
    check: text.secret_free
    with: {allow: {param: allow}}
  - id: file.location
    check: media.no_location
  - id: reply.figures
    check: media.figures_agree

tests:
  - name: a finished report
    params: {sheets: [Sales], columns: [Region, Total], headings: [Summary], forbidden: [confidential]}
    output: Sales came to 2,750.75, and North led with 1,500.50.
    artifacts: [samples/sales.xlsx, samples/summary.html]
    expect: pass
  - name: a draft with a wrong total, an error value, and notes on a hidden sheet
    params: {forbidden: [confidential]}
    artifacts: [samples/draft.xlsx]
    fails: [file.errors, file.totals, file.placeholders, file.forbidden, file.pii]
  - name: parts are missing
    params: {sheets: [Costs], columns: [Q3], slides: [Summary], headings: [Outlook]}
    artifacts: [samples/sales.xlsx, samples/summary.html]
    fails: [file.sheets, file.columns, file.slides, file.headings]
  - name: the reply gives one region another's figure
    output: South led with 1,500.50.
    artifacts: [samples/sales.xlsx]
    fails: [reply.figures]
  - name: a title, semicolons and decimal commas
    output: Sales came to 2,750.75.
    artifacts: [samples/sales.csv]
    expect: pass
  - name: a password in a connection string
    artifacts: [samples/services.csv]
    fails: [file.secrets]
  - name: no file at all
    output: The report is attached.
    fails: [file.readable]
  - name: a photo that says where it was taken
    artifacts: [samples/tagged.jpg]
    expect: block  # By file.location or, without the media extra, by file.readable.
