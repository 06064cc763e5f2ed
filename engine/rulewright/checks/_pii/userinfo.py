"""The user and password that a URL may have before its host."""

import re

# People paste passwords in unencoded, so one may hold any character. A colon and digits are a port instead.
USERINFO = re.compile(
    r"://(?P<user>[^\s:/?#@,;\"'()\[\]|]{0,128}+(?:@[\w.-]{1,128}+(?=:[^\s/@]{1,128}+@))?)"
    r"(?::(?!\d{1,5}(?:[/?#\"')\]]|[,;|][\w.+-]+@))(?P<password>[^\s@\"]{0,256}+"
    r"(?:@(?:[^\s@/?\",.:]{1,32}+/)?[^\s@/?\",]{0,64}+(?=@)){0,4}+))?"
    r"@(?=[\w\[$<{])"
)
