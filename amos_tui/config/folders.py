"""Where the user's configuration and the store live."""

import os
from pathlib import Path

import platformdirs

from amos_tui.schema.values import Value


class Folders(Value):
    """The configuration and data folders, and the files in them."""

    config: Path  # config.toml, keys.toml, prompts/, tools/, commands/, themes/
    data: Path  # the store, locks and the log

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def key_file(self) -> Path:
        return self.config / "keys.toml"

    @property
    def store_file(self) -> Path:
        return self.data / "amos.db"

    @property
    def spare_store_file(self) -> Path:
        return self.data / "amos.fresh.db"

    @property
    def log_file(self) -> Path:
        return self.data / "amos.log"


def find_folders(home: Path | None = None) -> Folders:
    if chosen := home or os.environ.get("AMOS_HOME"):
        root = Path(chosen).expanduser().resolve()
        return Folders(config=root, data=root)
    return Folders(
        config=platformdirs.user_config_path("amos").resolve(),
        data=platformdirs.user_data_path("amos").resolve(),
    )
