
def check(subject, params):
    return [] if "RMA-" in subject["text"] else [{"message": "There is no RMA number."}]
