"""Write the files that are derived from code: the three references, the JSON Schema and the errata."""

from pathlib import Path

from api_reference import api_page
from command_reference import command_page
from config_reference import config_page
from errata import errata_page

from lithier.config.json_schema import json_schema
from lithier.files import write_text

ROOT = Path(__file__).parents[2]
FILES = {
    "docs/commands.md": command_page,
    "docs/api.md": api_page,
    "docs/config-reference.md": config_page,
    "configs/lithier.schema.json": json_schema,
    "docs/errata.md": errata_page,
}

if __name__ == "__main__":
    for name, content in FILES.items():
        write_text(ROOT / name, content())
