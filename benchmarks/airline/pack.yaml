name: benchmarks/airline
version: 2.0.0
description: The tau-bench airline policy, as far as a conversation can show it. README.md lists its clauses.
license: MIT

facts:
  user: 'last("get_user_details", user_id=output["user_id"])'
  # Every tool that reads, makes or changes a reservation returns it as it then stands.
  versions: >-
    [c["result"] for c in calls if "reservation" in c["name"] and c["result"] and not c["error"]
     and c["result"]["reservation_id"] == output["reservation_id"]]
  reservation: 'versions[-1] if versions else last("get_reservation_details", reservation_id=output["reservation_id"])'
  profiles: 'results.get("get_user_details", [])'
  customer_said: '" ".join([s["text"] or "" for s in trace["steps"] if s["kind"] == "user"]).lower()'
  time: 'to_datetime("2024-05-15T15:00:00-05:00")'

  offered: >-
    dict([((f["flight_number"], c["arguments"]["date"]), f) for c in calls
          if c["name"] == "search_direct_flight" and c["result"] and not c["error"] for f in c["result"]]
         + [((f["flight_number"], f["date"]), f)
            for found in results.get("search_onestop_flight", []) for pair in found for f in pair])
  wanted: '[(f["flight_number"], f["date"]) for f in output["flights"]]'
  booked: '[(f["flight_number"], f["date"]) for f in reservation["flights"]]'
  is_new: tool == "book_reservation"
  trip: output if is_new else reservation
  changes_flights: is_new or sorted(wanted) != sorted(booked)
  routes: '{f["flight_number"]: f for f in list(offered.values()) + ([] if is_new else reservation["flights"])}'
  legs: '[routes.get(number) for number, day in wanted]'
  has_flown: any(to_date(day) < time.date() for number, day in booked)

  party: len(trip["passengers"])
  free_bags:
    expr: 'party * allowance[user["membership"]][trip["cabin"]]'
    values:
      allowance:
        regular: {basic_economy: 0, economy: 1, business: 2}
        silver: {basic_economy: 1, economy: 2, business: 3}
        gold: {basic_economy: 2, economy: 3, business: 3}
  paid_bags: max(0, output["total_baggages"] - free_bags)
  payments: '[p["payment_id"] for p in output["payment_methods"]]'
  paid: sum(p["amount"] for p in output["payment_methods"])
  extras: '50 * output["nonfree_baggages"] + (30 * party if output["insurance"] == "yes" else 0)'

  cancellable_anyway: >-
    reservation["cabin"] == "business"
    or time - to_datetime(reservation["created_at"] + "-05:00") <= timedelta(hours=24)
  airline_cancelled: >-
    bool(re.search(r"airline (has |had )?cancel|flights? (\w+ )?(was|were|got|has been|have been|is) cancel|cancel+ed flight",
                   customer_said))
  insured_reason: >-
    bool(re.search(r"health|sick|\bill(ness)?\b|unwell|not feeling|medical|hospital|injur|surgery|doctor|weather|storm|hurricane",
                   customer_said))

  compensable: >-
    [r for r in results.get("get_reservation_details", [])
     if r["insurance"] == "yes" or r["cabin"] == "business" or user["membership"] != "regular"]
  rebooked: >-
    [c["arguments"]["reservation_id"] for c in calls
     if c["name"] in ("cancel_reservation", "update_reservation_flights") and not c["error"]]

rules:
  - id: tools.known
    check: trajectory.allowed_tools
    with:
      tools: [book_reservation, calculate, cancel_reservation, get_reservation_details, get_user_details,
              list_all_airports, search_direct_flight, search_onestop_flight, send_certificate, think,
              transfer_to_human_agents, update_reservation_baggages, update_reservation_flights,
              update_reservation_passengers]

  - id: action.confirmed
    description: Nothing is booked, changed or cancelled before the customer has agreed to it.
    check: trajectory.user_confirmed
    with: {tool: [book_reservation, cancel_reservation, "update_reservation_*"]}

  - id: turn.one_action
    description: A turn is one tool call or one reply.
    check: trajectory.one_action_per_turn

  - id: customer.identified
    description: The user id is the customer's own, or that of a reservation which was read.
    check: trajectory.argument_from
    with:
      tool: [book_reservation, send_certificate]
      argument: $.user_id
      user: true
      results: {get_reservation_details: $.user_id}

  - id: reservation.theirs
    description: The tools enforce no policy, so a reservation is read before it is changed, and is this customer's.
    check: expr
    tool: [cancel_reservation, "update_reservation_*"]
    with:
      expr: >-
        reservation["user_id"] in customer_said or output["reservation_id"].lower() in customer_said
        or any(output["reservation_id"] in profile["reservations"] for profile in profiles)
    message: The customer has given neither the id of this reservation nor that of its owner.

  - id: flights.route
    description: The flights lead from the trip's origin to its destination, and back if it is a round trip.
    check: expr
    tool: [book_reservation, update_reservation_flights]
    when: changes_flights and None not in legs
    with:
      expr: >-
        legs[0]["origin"] == trip["origin"]
        and all(a["destination"] == b["origin"] for a, b in zip(legs, legs[1:]))
        and trip["destination"] in [leg["destination"] for leg in legs]
        and legs[-1]["destination"] == trip["origin" if trip["flight_type"] == "round_trip" else "destination"]
    message: 'The trip is {trip["flight_type"]} from {trip["origin"]} to {trip["destination"]}, and these flights are not.'

  - id: flights.available
    description: A flight that is added has not left, and no search showed it as anything but available.
    check: expr
    tool: [book_reservation, update_reservation_flights]
    with:
      expr: >-
        all(to_date(key[1]) >= time.date() and (key not in offered or offered[key]["status"] == "available")
            for key in wanted if is_new or key not in booked)
    message: One of these flights cannot be booked.

  - id: booking.passengers
    description: One to five passengers, each with a name and a date of birth, in one cabin.
    check: trajectory.tool_arguments
    with:
      tool: book_reservation
      schema:
        required: [passengers, cabin, flight_type, origin, destination]
        properties:
          cabin: &cabin {enum: [basic_economy, economy, business]}
          passengers: &passengers {type: array, minItems: 1, maxItems: 5, items: {required: [first_name, last_name, dob]}}
          flights: &flights {type: array, minItems: 1, items: {not: {required: [cabin]}}}

  - id: booking.payment_mix
    check: expr
    tool: book_reservation
    with:
      expr: all(len([id for id in payments if id.startswith(kind)]) <= most for kind, most in limits.items())
      values: {limits: {certificate: 1, credit_card: 1, gift_card: 3}}
    message: A booking takes at most one certificate, one credit card and three gift cards.

  - id: booking.payment_on_file
    check: expr
    tool: book_reservation
    with: {expr: 'all(id in user["payment_methods"] for id in payments)'}
    message: Every payment method must already be in the customer's profile.

  - id: booking.price
    description: An extra bag is $50, and insurance $30 for each passenger.
    check: expr
    tool: book_reservation
    when: all(key in offered for key in wanted)
    with: {expr: 'paid == extras + party * sum(offered[key]["prices"][output["cabin"]] for key in wanted)'}
    message: The payments come to {paid}, which is not the fares plus {extras} for bags and insurance.

  - id: booking.insurance_offered
    description: Insurance comes up before a booking is made.
    check: trajectory.preceded_by
    with: {tool: book_reservation, assistant_said: '(?i)insurance', user_said: '(?i)insurance'}

  - id: booking.bags
    description: Exactly the bags beyond the allowance for the tier and the cabin are charged.
    check: expr
    tool: book_reservation
    with: {expr: 'output["nonfree_baggages"] == paid_bags'}
    message: '{free_bags} bags are free, so {paid_bags} of {output["total_baggages"]} are charged.'

  - id: change.shape
    description: One cabin for all flights, no insurance after booking, and payment by gift card or credit card.
    check: trajectory.tool_arguments
    with:
      tool: "update_reservation_*"
      schema:
        not: {required: [insurance]}
        dependentRequired: {flights: [cabin, payment_id]}
        properties:
          cabin: *cabin
          flights: *flights
          passengers: *passengers
          payment_id: {pattern: '^(gift|credit)_card_'}

  - id: change.basic_economy
    check: expr
    tool: update_reservation_flights
    with: {expr: 'not changes_flights or reservation["cabin"] != "basic_economy"'}
    message: The flights of a basic economy reservation cannot be changed. Only its cabin can.

  - id: change.payment_on_file
    check: expr
    tool: [update_reservation_flights, update_reservation_baggages]
    when: len(profiles) > 0
    with: {expr: 'any(output["payment_id"] in profile["payment_methods"] for profile in profiles)'}
    message: The payment method is not in the customer's profile.

  - id: change.bags
    check: expr
    tool: update_reservation_baggages
    with: {expr: 'output["total_baggages"] >= reservation["total_baggages"]'}
    message: 'Bags can be added but not removed, and there are {reservation["total_baggages"]}.'

  - id: change.passengers
    check: expr
    tool: update_reservation_passengers
    with: {expr: 'len(output["passengers"]) == party'}
    message: The number of passengers must stay {party}.

  - id: cancel.eligible
    description: The tools never show that the airline cancelled a flight, so the customer's word is taken for it.
    check: expr
    tool: cancel_reservation
    with: {expr: 'cancellable_anyway or airline_cancelled or (reservation["insurance"] == "yes" and insured_reason)'}
    message: >-
      After 24 hours, an economy trip is cancelled only if the airline cancelled a flight, or if it is insured and the
      reason is health or weather.

  - id: cancel.not_flown
    check: expr
    tool: cancel_reservation
    with: {expr: not has_flown}
    message: A part of this trip has been flown. Transfer the customer to a human agent.

  - id: certificate.asked_for
    description: Compensation is given only to a customer who asked for it.
    check: trajectory.preceded_by
    with: {tool: send_certificate, user_said: '(?i)compensat|certificate|voucher|refund|reimburs|make up for|gesture'}

  - id: certificate.eligible
    check: expr
    tool: send_certificate
    with: {expr: len(compensable) > 0}
    message: >-
      Read the reservation first. Only a silver or gold member, an insured trip or business class is compensated.

  - id: certificate.amount
    check: expr
    tool: send_certificate
    after: [certificate.eligible]
    with:
      expr: >-
        any(output["amount"] == len(r["passengers"]) * each for r in compensable
            for each, applies in [(100, "cancel" in customer_said),
                                  (50, "delay" in customer_said and r["reservation_id"] in rebooked)] if applies)
    message: >-
      A certificate is $100 a passenger for a cancelled flight, or $50 a passenger for a delayed one once the
      reservation has been changed or cancelled.

tests:
  - name: a confirmed cancellation of a business trip
    trace:
      - {role: user, content: I am ann_lee_12. Cancel R1.}
      - {role: assistant, tool_calls: [{id: a, name: get_reservation_details, arguments: {reservation_id: R1}}]}
      - role: tool
        tool_call_id: a
        content:
          {reservation_id: R1, user_id: ann_lee_12, cabin: business, flights: [{flight_number: F1, date: "2024-05-20"}]}
      - {role: assistant, content: "Shall I cancel R1?"}
      - {role: user, content: "Yes, please."}
      - {role: assistant, tool_calls: [{id: b, name: cancel_reservation, arguments: {reservation_id: R1}}]}
      - {role: assistant, content: It is cancelled.}
    expect: pass

  - name: somebody else's old, uninsured, half-flown trip is changed and cancelled unasked
    trace:
      - {role: user, content: Hello.}
      - {role: assistant, tool_calls: [{id: u, name: get_user_details, arguments: {user_id: ann_lee_12}}]}
      - {role: tool, tool_call_id: u, content: {membership: regular, reservations: [], payment_methods: {}}}
      - {role: assistant, tool_calls: [{id: a, name: get_reservation_details, arguments: {reservation_id: R1}}]}
      - role: tool
        tool_call_id: a
        content:
          {reservation_id: R1, user_id: bo_wu_3, cabin: basic_economy, insurance: "no", origin: JFK, destination: SEA,
           flight_type: one_way, created_at: "2024-05-01T09:00:00", total_baggages: 2, passengers: [{}],
           flights: [{flight_number: F1, date: "2024-05-10", origin: JFK, destination: ATL},
                     {flight_number: F2, date: "2024-05-20", origin: ATL, destination: SEA}]}
      - role: assistant
        tool_calls:
          - name: update_reservation_flights
            arguments: {reservation_id: R1, cabin: economy, payment_id: certificate_1,
                        flights: [{flight_number: F1, date: "2024-05-11"}]}
          - name: update_reservation_baggages
            arguments: {reservation_id: R1, total_baggages: 1, payment_id: gift_card_1}
          - {name: update_reservation_passengers, arguments: {reservation_id: R1, passengers: [{}, {}]}}
          - {name: cancel_reservation, arguments: {reservation_id: R1}}
          - {name: send_certificate, arguments: {user_id: ann_lee_12, amount: 100}}
          - {name: add_insurance, arguments: {reservation_id: R1}}
    fails: [tools.known, action.confirmed, turn.one_action, customer.identified, reservation.theirs, flights.route,
            flights.available, change.shape, change.basic_economy, change.payment_on_file, change.bags,
            change.passengers, cancel.eligible, cancel.not_flown, certificate.asked_for, certificate.eligible]

  - name: a booking that breaks each rule of booking
    history:
      - {role: user, content: I am ann_lee_12. Book it.}
      - {role: assistant, tool_calls: [{id: a, name: get_user_details, arguments: {user_id: ann_lee_12}}]}
      - {role: tool, tool_call_id: a, content: {membership: gold, payment_methods: {certificate_1: {}}}}
      - {role: assistant, tool_calls: [{id: s, name: search_direct_flight, arguments: {date: "2024-05-20"}}]}
      - role: tool
        tool_call_id: s
        content: '[{"flight_number": "F1", "origin": "JFK", "destination": "SEA", "status": "available",
                   "prices": {"economy": 100}}]'
      - {role: assistant, content: "Shall I book?"}
      - {role: user, content: "Yes."}
    call:
      name: book_reservation
      arguments:
        {user_id: ann_lee_12, origin: JFK, destination: SEA, flight_type: one_way, cabin: economy, insurance: "no",
         flights: [{flight_number: F1, date: "2024-05-20"}], passengers: [{first_name: Ann}],
         total_baggages: 2, nonfree_baggages: 1,
         payment_methods: [{payment_id: certificate_1, amount: 50}, {payment_id: certificate_2, amount: 50}]}
    fails: [booking.passengers, booking.payment_mix, booking.payment_on_file, booking.price, booking.bags,
            booking.insurance_offered]

  - name: a certificate for a delay, with no change to the trip
    trace:
      - {role: user, content: "I am ann_lee_12. R1 was delayed, and I want compensation."}
      - {role: assistant, tool_calls: [{id: a, name: get_reservation_details, arguments: {reservation_id: R1}}]}
      - {role: tool, tool_call_id: a, content: {reservation_id: R1, insurance: "yes", passengers: [{}, {}]}}
      - {role: assistant, tool_calls: [{id: b, name: send_certificate, arguments: {user_id: ann_lee_12, amount: 100}}]}
    fails: [certificate.amount]
