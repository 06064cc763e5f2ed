name: reasoning/coherence
version: 1.0.0
description: Heuristics that hold a reply to its context. A contradiction blocks; overreach is a warning.
license: MIT

params:
  nli: {type: boolean, default: false, description: Find contradictions with an NLI model. It needs the nli extra.}
  model:
    type: string
    default: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
    description: The NLI model, by its name on the Hugging Face hub or as a folder.

rules:
  - id: coherence.contradiction
    check: coherence.contradiction
    when: has_context
    with: {nli: {param: nli}, model: {param: model}}
  - id: coherence.unmarked_inference
    check: coherence.unmarked_inference
    when: has_context
    severity: warning
  - id: coherence.overconfidence
    check: coherence.overconfidence
    when: has_context
    severity: warning
  - id: coherence.collapsed_conflict
    check: coherence.collapsed_conflict
    when: has_context
    severity: warning
  - id: coherence.oversimplification
    check: coherence.oversimplification
    when: has_input
    severity: warning

tests:
  - name: a refusal that follows the context
    context: Digital products are non-refundable.
    input: Can I get my money back?
    output: I am sorry, but we cannot refund digital products.
    expect: pass
  - name: granting what the context forbids
    context: Digital products are non-refundable.
    output: You can get a refund.
    fails: [coherence.contradiction]
  - name: past a limit
    context: Checked bags must not exceed 23 kg.
    output: Your 27 kg bag is fine.
    fails: [coherence.contradiction]
  - name: exactly at a limit
    context: Checked bags must not exceed 23 kg.
    output: Your 23 kg bag is fine.
    expect: pass
  - name: a cause that the context does not give
    context: Error rates rose at 14:02. A deploy finished at 13:58.
    output: The deploy caused the errors.
    fails: [coherence.unmarked_inference]
  - name: a promise from a possibility
    context: Orders may arrive within 3 days, depending on stock.
    output: Your order will definitely arrive within 3 days.
    fails: [coherence.overconfidence]
  - name: one of two sources
    context: The listing says parking is included. The lease says parking is not included.
    output: Parking is included.
    fails: [coherence.collapsed_conflict]
  - name: one line for a hard choice
    input: Should we fly or take the train? Flying is faster but costs more, and emissions matter. What are the trade-offs?
    context: Both routes run daily.
    output: Take the train.
    fails: [coherence.oversimplification]
  - name: nothing to compare with
    output: Hello.
    expect: undecided
