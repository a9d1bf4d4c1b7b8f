"""Saves choices made in the app to the user's settings file."""

import tomlkit

from bob_tui.settings.file import SettingsError, read_settings_file, user_settings_path
from bob_tui.store.folders import write_private


def save_user_settings(**values: object) -> None:
    """Keeps the file's comments and other keys. None removes a key."""
    path = user_settings_path().resolve()
    read_settings_file(path)  # raises for a broken file, which must not be replaced
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "version = 1\n")
    for key, value in values.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    try:
        write_private(path, document.as_string().encode())
    except OSError as error:
        raise SettingsError(f"{path} could not be saved: {error.strerror}.") from error
