from .building import build_pack as build_pack
from .loading import load_pack as load_pack
from .refund import RefundOrder as RefundOrder
from .refund import RefundPolicy as RefundPolicy
from .refund import check_refund as check_refund
from .sql import sql_safe as sql_safe
