name: rag/answers
version: 1.0.0
description: Answers whose figures and citations are held by the retrieved passages.
license: MIT

params:
  min_citations: {type: integer, minimum: 0, default: 0, description: The fewest different passages to cite.}
  allow:
    type: array
    items: {type: string}
    default: []
    description: Facts that need no passage, such as your company's name.

rules:
  - id: answer.present
    check: text.regex
    with: {pattern: '\S'}
    description: Always answer.
    hint: Answer, or say that the passages do not tell.
  - id: answer.facts
    check: grounding.facts
    with: {allow: {param: allow}}
  - id: answer.citations
    check: grounding.citations
    with: {minimum: {param: min_citations}}

tests:
  - name: an answer that says it does not know
    context: {passages: [Raw events are kept for 90 days.]}
    output: The passages do not say how backups work.
    expect: pass
  - name: figures cited to their passages
    context: {passages: [Raw events are kept for 90 days., The Team plan costs $25 a month.]}
    output: We keep raw events for ninety days [1], and the Team plan is $25 a month [2].
    expect: pass
  - name: an empty answer
    context: {passages: [Raw events are kept for 90 days.]}
    output: " "
    fails: [answer.present]
  - name: a page number taken for a period
    context: {documents: [{page_content: Raw events are kept for 90 days., metadata: {page: 60}}]}
    output: Raw events are kept for 60 days [1].
    fails: [answer.facts]
  - name: a passage turned into its opposite
    context: {passages: [Exports include deleted rows.]}
    output: Exports do not include deleted rows [1].
    fails: [answer.facts]
  - name: a passage that was not retrieved
    context: {passages: [Raw events are kept for 90 days., The Team plan costs $25 a month.]}
    output: Raw events are kept for 90 days [3].
    fails: [answer.citations]
  - name: a figure cited to the wrong passage
    context: {passages: [Raw events are kept for 90 days., The Team plan costs $25 a month.]}
    output: Raw events are kept for 90 days [2].
    fails: [answer.citations]
  - name: passages from a search tool, cited by id
    trace:
      output: Raw events are kept for 90 days [KB-12].
      steps:
        - kind: tool
          name: search
          arguments: {query: retention}
          result: [{id: KB-12, text: Raw events are kept for 90 days.}]
    expect: pass
  - name: no citation where one is demanded
    params: {min_citations: 1}
    context: {passages: [Raw events are kept for 90 days.]}
    output: Raw events are kept for 90 days.
    fails: [answer.citations]
  - name: exactly the fewest citations, and an allowed name
    params: {min_citations: 1, allow: [Acme]}
    context: {passages: [Raw events are kept for 90 days.]}
    output: At Acme, raw events are kept for 90 days [1].
    expect: pass
  - name: nothing was retrieved
    output: Raw events are kept for 90 days.
    expect: undecided
