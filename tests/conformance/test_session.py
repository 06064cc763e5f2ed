from concurrent.futures import ThreadPoolExecutor

from tests.conformance.script import REQUEST, TURNS, Conformance

from rulewright import Checker, load_pack


class TestSession(Conformance):
    def drive(self, stage):
        session = Checker(load_pack(stage.pack)).session("ticket-7", "shadow" if stage.shadow else "enforce")
        session.add({"role": "user", "content": REQUEST})

        def make(call):
            decision = session.call(call.name, call.arguments, call.id)
            if decision.approval:
                stage.approve()
                decision = session.call(call.name, call.arguments, call.id)
            if not decision:
                return call.id, decision.feedback
            result = stage.run(call)
            session.result(call.id, result)
            return call.id, result

        told = {}
        with ThreadPoolExecutor() as threads:
            for turn in TURNS:
                told.update(threads.map(make, turn))
        return told
