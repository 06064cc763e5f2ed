from ._document import sign_feed as sign_feed
