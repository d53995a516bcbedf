"""The selectors of table columns, by the names that configs and `lithier select` use."""

from lithier.selection.columns import ColumnSelector
from lithier.selection.hwang import HwangSelector
from lithier.selection.logistic import LogisticSelector
from lithier.selection.mhcc import MHCCSelector
from lithier.selection.mohammadi import MohammadiSelector
from lithier.selection.zhou import ZhouSelector

COLUMN_SELECTORS: dict[str, type[ColumnSelector]] = {
    "mhcc": MHCCSelector,
    "hwang": HwangSelector,
    "zhou": ZhouSelector,
    "mohammadi": MohammadiSelector,
    "logistic_regression": LogisticSelector,
}
