"""Reading an image from the system's clipboard, which no terminal can paste."""

import asyncio
import io

from amos_tui.documents.images import fitted_image
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment

CLIPBOARD_SECONDS = 5


async def clipboard_image() -> Attachment:
    """The image on the clipboard. Raises UsageError if there is none, or it cannot be read."""
    try:
        return await asyncio.wait_for(asyncio.to_thread(_grab), CLIPBOARD_SECONDS)
    except TimeoutError as error:
        raise UsageError("The clipboard did not answer. Save the image, and name it with @.") from error


def _grab() -> Attachment:
    from PIL import Image, ImageGrab, UnidentifiedImageError

    try:
        if isinstance(picture := ImageGrab.grabclipboard(), Image.Image):
            picture.convert("RGBA").save(packed := io.BytesIO(), "PNG", compress_level=1)
            image, size = fitted_image(packed.getvalue(), "The clipboard's image")
            return Attachment(name=f"clipboard image ({size})", image=image)
    except UnidentifiedImageError:
        pass  # some xclip versions hand over text when they are asked for an image
    except NotImplementedError as error:
        raise UsageError(
            "Reading the clipboard needs a desktop with wl-paste or xclip. Save the image, and name it with @."
        ) from error
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"The clipboard cannot be read: {error}") from error
    raise UsageError("There is no image on the clipboard. To paste text, use your terminal's paste key.")
