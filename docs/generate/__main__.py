"""Write the files that are derived from code: the config reference, the JSON Schema and the errata."""

from pathlib import Path

from errata import errata_page
from reference import reference_page

from lithier.config.json_schema import json_schema
from lithier.files import write_text

ROOT = Path(__file__).parents[2]
FILES = {
    "docs/config-reference.md": reference_page,
    "configs/lithier.schema.json": json_schema,
    "docs/errata.md": errata_page,
}

if __name__ == "__main__":
    for name, content in FILES.items():
        write_text(ROOT / name, content())
