"""A prompt's content blocks, as the text and images that Claude Code takes."""

from urllib.parse import unquote, urlsplit

from acp import schema

from pty_claude._claude.cli.prompt import Image
from pty_claude._errors import UsageError

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def unpack(blocks: list[Block]) -> tuple[str, list[bytes]]:
    text, context, images = "", "", []
    for block in blocks:
        part = block.resource if isinstance(block, schema.EmbeddedResourceContentBlock) else block
        words = ""
        if isinstance(part, schema.TextContentBlock):
            words = part.text
        elif isinstance(part, schema.ResourceContentBlock):
            words = _reference(part)
        elif isinstance(part, schema.TextResourceContents):
            # No mention: that would attach the saved file, and this text may be an unsaved buffer.
            words = part.uri
            context += f'\n\n<resource uri="{part.uri}">\n{part.text}\n</resource>'
        elif isinstance(part, schema.ImageContentBlock):
            images.append(Image.decode(part.data).data)
        elif isinstance(part, schema.AudioContentBlock):
            raise UsageError("Claude Code takes no audio")
        elif (part.mime_type or "").startswith("image/"):
            images.append(Image.decode(part.blob).data)
        else:
            raise UsageError(f"the embedded resource {part.uri} is neither text nor an image; send a link to it")
        text += f" {words}" if text[-1:].strip() and words[:1].strip() else words
    return text + context, images


def _reference(link: schema.ResourceContentBlock) -> str:
    """The text for a link. A local file is mentioned with @, so that Claude Code attaches it."""
    try:
        uri = urlsplit(link.uri)
    except ValueError as error:
        raise UsageError(f"the link {link.uri} is malformed: {error}") from None
    path = unquote(uri.path)
    if uri.scheme != "file" or uri.netloc not in ("", "localhost") or '"' in path:
        return f"[{link.name}]({link.uri})"
    return f'@"{path}" ({uri.fragment})' if uri.fragment else f'@"{path}"'
