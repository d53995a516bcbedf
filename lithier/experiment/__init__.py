"""From a plan's cells to their results. The stages are modules, and `stages` takes a cell through them.

fetch → split → vectorize → build_hierarchy → train → evaluate. The last stage, t-test, is `report.t_test`.
"""
