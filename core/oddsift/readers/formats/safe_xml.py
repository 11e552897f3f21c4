"""XML parsing without entities: no supported format needs them, and they can reference files or expand unboundedly."""

from xml.etree import ElementTree

from oddsift.errors import OddsiftError
from oddsift.readers import limits
from oddsift.readers.context import ReadContext

_CHUNK_SIZE = 1 << 20
_TREE_BYTES = 15  # of memory, for each byte of XML


def parse_xml(data: bytes, context: ReadContext | None = None) -> ElementTree.Element:
    """Return the root. Its namespace, which differs between versions and writers, is stripped from all tags."""
    limits.check_memory(_TREE_BYTES * len(data))
    reject_entities(data)
    parser = ElementTree.XMLParser()
    for start in range(0, len(data), _CHUNK_SIZE):
        if context:
            context.progress("Reading", start / len(data))
        parser.feed(data[start : start + _CHUNK_SIZE])
    root = parser.close()
    namespace = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    return root


def reject_entities(data: bytes) -> None:
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise OddsiftError("It declares XML entities, which are not read. Export it again without them.")
