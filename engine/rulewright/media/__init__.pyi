from ._content import Content as Content
from ._content import Extractor as Extractor
