from .content import Content as Content
from .content import Extractor as Extractor
