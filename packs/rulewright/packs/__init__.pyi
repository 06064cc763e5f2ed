from ._builder import build_pack as build_pack
from ._loader import load_pack as load_pack
from ._refund import RefundOrder as RefundOrder
from ._refund import RefundPolicy as RefundPolicy
from ._refund import check_refund as check_refund
from ._sql import sql_safe as sql_safe
