"""Workbooks: .xlsx, .xls and .ods are read, and .xlsx is written."""
