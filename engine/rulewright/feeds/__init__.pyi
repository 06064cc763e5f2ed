from .document import sign_feed as sign_feed
