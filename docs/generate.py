"""Write the files that are derived from code: the config reference, the JSON Schema and the errata."""

from pathlib import Path

from lithier.config.reference import json_schema, reference_page
from lithier.files import write_text
from lithier.report.errata import errata_page

ROOT = Path(__file__).parents[1]
FILES = {
    "docs/config-reference.md": reference_page,
    "configs/lithier.schema.json": json_schema,
    "docs/errata.md": errata_page,
}

if __name__ == "__main__":
    for name, content in FILES.items():
        write_text(ROOT / name, content())
