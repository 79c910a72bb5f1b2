"""Finding the HTML that an XML file holds as text, either escaped or in CDATA."""

import re
from collections.abc import Iterator

ESCAPED_SPACE = "&amp;nbsp;"  # how XML writes the &nbsp; of HTML outside CDATA

_MARKUP = re.compile(
    r"""(?P<space>&nbsp;|&\#160;)
    | <!--(?:(?!<!--).)*?-->
    | <(?P<code>script|style)\b(?:(?!<(?P=code)\b).)*?</(?P=code)>
    | <(?P<close>/)?(?P<name>[A-Za-z][\w:-]{0,40})
      (?:\s(?:"[^"]*"|'[^']*'|[^'"<>])*|/)?>""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NEED_NO_END = "br", "hr", "p", "li"


def escaped_markup(text: str) -> Iterator[re.Match[str]]:
    """Yield the tags, comments and no-break spaces of `text`, which has been unescaped.

    A tag with no attribute value and no end tag, such as ``<none>`` or ``<file name>``, is text.
    """
    found = list(_MARKUP.finditer(text))
    names = {tag["name"].lower() for tag in found if tag["close"]}.union(_NEED_NO_END)
    for tag in found:
        is_bare = tag["name"] and not ("=" in tag[0] or tag[0].endswith("/>"))
        if not is_bare or tag["name"].lower() in names:
            yield tag
