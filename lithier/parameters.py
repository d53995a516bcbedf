"""Types for the parameters of methods. A config's values are checked against their bounds."""

from typing import Annotated

from annotated_types import Ge, Gt, Le

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Share = Annotated[float, Gt(0), Le(1)]
Percentage = Annotated[float, Gt(0), Le(100)]
Seed = Annotated[int, Ge(0), Le(2**32 - 1)]
