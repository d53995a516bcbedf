"""Write the files that are derived from code: the references, the JSON Schema, the errata and a figure."""

from pathlib import Path

from api_reference import api_page
from catalogue_reference import catalogue_page
from closeness_figure import closeness_figure
from command_reference import command_page
from config_reference import config_page
from errata import errata_page

from lithier.config.json_schema import json_schema
from lithier.files import write_all, write_text

ROOT = Path(__file__).parents[2]
FILES = {
    "docs/reference/commands.md": command_page,
    "docs/reference/api.md": api_page,
    "docs/reference/config-keys.md": config_page,
    "docs/reference/catalogue.md": catalogue_page,
    "configs/lithier.schema.json": json_schema,
    "docs/methods/errata.md": errata_page,
}

if __name__ == "__main__":
    for name, content in FILES.items():
        write_text(ROOT / name, content())
    write_all({ROOT / "docs/closeness.png": closeness_figure(ROOT / "results")})
