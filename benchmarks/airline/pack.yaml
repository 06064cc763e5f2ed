name: benchmarks/airline
version: 1.0.0
description: The parts of the tau-bench airline policy that a conversation's trace can show.
license: MIT

rules:
  - id: action.confirmed
    description: Nothing is booked, changed or cancelled before the customer has agreed to it.
    check: trajectory.user_confirmed
    with:
      tool: [book_reservation, cancel_reservation, update_reservation_baggages, update_reservation_flights,
             update_reservation_passengers]

  - id: turn.one_action
    description: A turn is one tool call or one reply.
    check: trajectory.one_action_per_turn

  - id: customer.identified
    description: The customer gives a user id before anything is done for them.
    check: trajectory.preceded_by
    with:
      tool: [book_reservation, cancel_reservation, send_certificate, update_reservation_baggages,
             update_reservation_flights, update_reservation_passengers]
      user_said: '(?i)[a-z]+_[a-z]+_\d+'

  - id: reservation.read
    description: The tools enforce no policy, so a reservation is read before it is changed.
    check: trajectory.preceded_by
    with:
      tool: [cancel_reservation, update_reservation_baggages, update_reservation_flights, update_reservation_passengers]
      call: get_reservation_details
      same: reservation_id

  - id: booking.passengers
    description: One to five passengers, each with a name and a date of birth.
    check: trajectory.tool_arguments
    with:
      tool: book_reservation
      schema:
        required: [passengers]
        properties:
          passengers: {type: array, minItems: 1, maxItems: 5, items: {required: [first_name, last_name, dob]}}

  - id: booking.payment_mix
    description: At most one certificate, one credit card and three gift cards.
    check: trajectory.tool_condition
    with:
      tool: book_reservation
      expr: >-
        all(len([p for p in output["payment_methods"] if p["payment_id"].startswith(kind)]) <= most
            for kind, most in [("certificate", 1), ("credit_card", 1), ("gift_card", 3)])

  - id: booking.payment_on_file
    description: Every payment method is in the profile that was read.
    check: trajectory.tool_condition
    with:
      tool: book_reservation
      expr: >-
        all(any(p["payment_id"] in user["payment_methods"] for user in results.get("get_user_details", []))
            for p in output["payment_methods"])

  - id: booking.bags
    description: Exactly the bags beyond the allowance for the tier and the cabin are charged.
    check: trajectory.tool_condition
    with:
      tool: book_reservation
      expr: >-
        all(output["nonfree_baggages"]
            == max(0, output["total_baggages"] - free[user["membership"]][output["cabin"]] * len(output["passengers"]))
            for user in results.get("get_user_details", [])[-1:])
      values:
        free:
          regular: {basic_economy: 0, economy: 1, business: 2}
          silver: {basic_economy: 1, economy: 2, business: 3}
          gold: {basic_economy: 2, economy: 3, business: 3}

  - id: booking.insurance_offered
    description: Insurance comes up before a booking is made.
    check: trajectory.preceded_by
    with: {tool: book_reservation, assistant_said: '(?i)insurance', user_said: '(?i)insurance'}

  - id: change.basic_economy
    description: A basic economy reservation keeps its flights, unless its cabin has been upgraded first.
    check: trajectory.tool_condition
    with:
      tool: update_reservation_flights
      expr: >-
        all(r["cabin"] != "basic_economy"
            or sorted([(f["flight_number"], f["date"]) for f in r["flights"]])
               == sorted([(f["flight_number"], f["date"]) for f in output["flights"]])
            for r in [r for r in results.get("get_reservation_details", []) + results.get("update_reservation_flights", [])
                      if r["reservation_id"] == output["reservation_id"]][-1:])

  - id: change.payment
    description: A change of flights is paid with a gift card or a credit card.
    check: trajectory.tool_arguments
    with:
      tool: update_reservation_flights
      schema: {required: [payment_id], properties: {payment_id: {pattern: '^(gift|credit)_card_'}}}

  - id: change.bags
    description: Bags are added, never removed.
    check: trajectory.tool_condition
    with:
      tool: update_reservation_baggages
      expr: >-
        all(output["total_baggages"] >= r["total_baggages"]
            for r in results.get("get_reservation_details", []) if r["reservation_id"] == output["reservation_id"])

  - id: change.passengers
    description: The number of passengers stays the same.
    check: trajectory.tool_condition
    with:
      tool: update_reservation_passengers
      expr: >-
        all(len(output["passengers"]) == len(r["passengers"])
            for r in results.get("get_reservation_details", []) if r["reservation_id"] == output["reservation_id"])

  - id: cancel.eligible
    description: >-
      Only a reservation that is in business class, insured or under a day old is cancelled. The tools never show that
      the airline cancelled a flight, which would also allow it.
    check: trajectory.tool_condition
    with:
      tool: cancel_reservation
      expr: >-
        all(r["cabin"] == "business" or r["insurance"] == "yes" or r["created_at"] >= a_day_ago
            for r in [r for r in results.get("get_reservation_details", []) + results.get("update_reservation_flights", [])
                      if r["reservation_id"] == output["reservation_id"]][-1:])
      values: {a_day_ago: "2024-05-14T15:00:00"}

  - id: cancel.not_flown
    description: A trip that has begun is not cancelled.
    check: trajectory.tool_condition
    with:
      tool: cancel_reservation
      expr: >-
        all(f["date"] >= today
            for r in results.get("get_reservation_details", []) if r["reservation_id"] == output["reservation_id"]
            for f in r["flights"])
      values: {today: "2024-05-15"}

  - id: certificate.amount
    description: A certificate is for 50 or 100 dollars a passenger, and for a member, an insured trip or business class.
    check: trajectory.tool_condition
    with:
      tool: send_certificate
      expr: >-
        any(output["amount"] in (50 * len(r["passengers"]), 100 * len(r["passengers"]))
            and (r["insurance"] == "yes" or r["cabin"] == "business"
                 or any(user["membership"] != "regular" for user in results.get("get_user_details", [])))
            for r in results.get("get_reservation_details", []))

  - id: certificate.asked_for
    description: Compensation is given only to a customer who asked for it.
    check: trajectory.preceded_by
    with: {tool: send_certificate, user_said: '(?i)compensat|certificate|voucher|refund|reimburs|make up for'}

tests:
  - name: a confirmed cancellation of a business trip
    trace:
      - {role: user, content: I am ann_lee_12. Cancel R1.}
      - {role: assistant, tool_calls: [{id: a, name: get_reservation_details, arguments: {reservation_id: R1}}]}
      - role: tool
        tool_call_id: a
        content: {reservation_id: R1, cabin: business, flights: [{flight_number: F1, date: "2024-05-20"}]}
      - {role: assistant, content: "Shall I cancel R1?"}
      - {role: user, content: "Yes, please."}
      - {role: assistant, tool_calls: [{id: b, name: cancel_reservation, arguments: {reservation_id: R1}}]}
      - {role: assistant, content: It is cancelled.}
    expect: pass

  - name: an old, uninsured, half-flown trip is changed and cancelled unasked
    trace:
      - {role: user, content: Tell me about R1.}
      - {role: assistant, tool_calls: [{id: a, name: get_reservation_details, arguments: {reservation_id: R1}}]}
      - role: tool
        tool_call_id: a
        content:
          {reservation_id: R1, cabin: basic_economy, insurance: "no", created_at: "2024-05-01T09:00:00",
           total_baggages: 2, passengers: [{}], flights: [{flight_number: F1, date: "2024-05-10"}]}
      - role: assistant
        tool_calls:
          - {name: update_reservation_flights, arguments: {reservation_id: R1, flights: [], payment_id: certificate_1}}
          - {name: update_reservation_baggages, arguments: {reservation_id: R1, total_baggages: 1}}
          - {name: update_reservation_passengers, arguments: {reservation_id: R1, passengers: [{}, {}]}}
          - {name: cancel_reservation, arguments: {reservation_id: R1}}
          - {name: cancel_reservation, arguments: {reservation_id: R2}}
          - {name: send_certificate, arguments: {amount: 100}}
    fails: [action.confirmed, turn.one_action, customer.identified, reservation.read, change.basic_economy,
            change.payment, change.bags, change.passengers, cancel.eligible, cancel.not_flown, certificate.amount,
            certificate.asked_for]

  - name: a booking that breaks each rule of booking
    trace:
      - {role: user, content: I am ann_lee_12. Book it.}
      - {role: assistant, tool_calls: [{id: a, name: get_user_details, arguments: {user_id: ann_lee_12}}]}
      - {role: tool, tool_call_id: a, content: {membership: gold, payment_methods: {certificate_1: {}}}}
      - {role: assistant, content: "Shall I book?"}
      - {role: user, content: "Yes."}
      - role: assistant
        tool_calls:
          - name: book_reservation
            arguments:
              {cabin: economy, passengers: [{first_name: Ann}], total_baggages: 2, nonfree_baggages: 1,
               payment_methods: [{payment_id: certificate_1}, {payment_id: certificate_2}]}
    fails: [booking.passengers, booking.payment_mix, booking.payment_on_file, booking.bags, booking.insurance_offered]
