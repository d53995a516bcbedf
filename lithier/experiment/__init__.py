"""Run a plan's cells. Each stage is a module, and `stages` takes a cell through them.

fetch → split → vectorize → build_hierarchy → train → evaluate. The last stage, t-test, is `report.t_test`.
"""

STAGES = ("fetch", "vectorize", "build-hierarchy", "train", "evaluate", "t-test")
