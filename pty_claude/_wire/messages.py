"""A user message of stream-json input, as a prompt."""

from pty_claude._claude.cli.prompt import Document, Image, Prompt
from pty_claude._claude.files import as_object
from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._wire import fields

_RANKS = {"now": -1, "later": 1}


def prompt_of(frame: Json) -> Prompt:
    """The frame's prompt. A wrong role raises, as in print mode. What cannot be carried only gets a `refusal`."""
    message = frame.get("message")
    role = message.get("role") if isinstance(message, dict) else None
    if not isinstance(message, dict) or role != "user":
        raise UsageError(f"Expected message role 'user', got '{role}'")
    ticket = [{"message": message, "uuid": frame.get("uuid") if isinstance(frame.get("uuid"), str) else None}]
    try:
        texts, images, documents = _parts(message.get("content"))
    except UsageError as error:
        return Prompt("", ticket=ticket, refusal=str(error))
    prompt = Prompt("\n".join(texts), images, ticket, bool(frame.get("client_composed")), _refusal(frame))
    prompt.documents, prompt.asks_model = documents, frame.get("shouldQuery") is not False
    prompt.names = uuids_of(ticket)
    prompt.rank = _RANKS.get(str(frame.get("priority")), 0)
    prompt.may_join = prompt.asks_model and not prompt.rank
    return prompt


def sent_with(ticket: object) -> list[Json]:
    """The `message` and `uuid` of each message that a prompt was made of."""
    return ticket if isinstance(ticket, list) else []


def uuids_of(ticket: object) -> list[str]:
    return [sent["uuid"] for sent in sent_with(ticket) if sent["uuid"]]


def go_together(one: Prompt, other: Prompt) -> bool:
    alike = len({(each.verbatim, each.asks_model, each.may_join, each.rank) for each in (one, other)}) == 1
    return alike and not any(each.command or each.refusal or not sent_with(each.ticket) for each in (one, other))


def merged(prompts: list[Prompt]) -> Prompt:
    whole = prompts[0].with_text("\n".join(prompt.text for prompt in prompts))
    whole.ticket = [sent for prompt in prompts for sent in sent_with(prompt.ticket)]
    whole.names = uuids_of(whole.ticket)
    whole.images = [image for prompt in prompts for image in prompt.images]
    whole.documents = [document for prompt in prompts for document in prompt.documents]
    return whole


def _parts(content: object) -> tuple[list[str], list[Image], list[Document]]:
    if isinstance(content, str | None):
        return [content or ""], [], []
    if not isinstance(content, list) or not all(isinstance(block, dict) for block in content):
        raise UsageError("message.content must be a string or a list of blocks")
    texts, images, documents = [], [], []
    for block in content:
        kind, source = block.get("type"), as_object(block.get("source"))
        if kind == "text" and isinstance(block.get("text"), str):
            if block["text"].strip():  # print mode drops a blank one, which the API would refuse
                texts.append(block["text"])
        elif kind == "image" and source.get("type") == "base64":
            images.append(Image.decode(source.get("data")))
        elif kind == "document" and source.get("type") == "content":
            inner, pictures, nested = _parts(source.get("content"))
            documents += [Document(block, "\n".join(inner)), *nested]
            images += pictures
        elif kind == "document" and source.get("type") == "text" and isinstance(source.get("data"), str):
            documents.append(Document(block, source["data"]))
        elif kind == "document" and source.get("type") == "base64":
            documents.append(Document.decode(block, source.get("data")))
        else:
            what = f"a block of type {kind!r}" + (f" with a source of type {source.get('type')!r}" if source else "")
            raise UsageError(f"{what} cannot be carried; only text, and images and documents that hold their data, can")
    return texts, images, documents


def _refusal(message: Json) -> str | None:
    if message.get("origin") and as_object(message["origin"]).get("kind") != "human":
        return "an origin other than human is not supported, because what is typed counts as the user's own words"
    return fields.MESSAGE.refusal(message)
