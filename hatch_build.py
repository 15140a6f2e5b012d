"""Put the book's sources and records in the wheel, so that it can build the book anywhere."""

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BookHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":  # an editable install reads them from the checkout
            for name in ("_config.yml", "_toc.yml", "book", "notebooks", "data"):
                build_data["force_include"][name] = f"cbirbook/_book/{name}"
