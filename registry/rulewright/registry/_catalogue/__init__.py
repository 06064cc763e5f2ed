"""The pages that people browse.

`editions` opens one version of a pack as far as the reader may see it, and `pages` renders that. The hosted index
does so for each request, and `site` once, into a folder. A page is only a guide: nothing trusts it.
"""
