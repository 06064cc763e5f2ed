from ._keys import new_key as new_key
