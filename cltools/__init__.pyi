from cltools.api.public import check as check
from cltools.api.public import expand as expand
from cltools.api.public import record as record
from cltools.api.public import run as run
from cltools.api.results import Accesses as Accesses
from cltools.api.results import Report as Report
from cltools.api.results import VariantResult as VariantResult
from cltools.diagnostic import Diagnostic as Diagnostic
from cltools.diagnostic import Frame as Frame
from cltools.errors import UsageError as UsageError
from cltools.spec.variant import Variant as Variant

__version__: str
