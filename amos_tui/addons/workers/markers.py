"""Citation markers in a model's text. The format has only `[cite:ID]`, and models write many things like it."""

import re
from collections.abc import Collection, Mapping

MOST_IN_RANGE = 50
_MARKER = re.compile(r"\[cite:([^\[\]\n]+)\]")
_WORD = r"(?:cite[sd]?|citations?)"
_LEAD = rf"(?:(?:{_WORD}|sources?|refs?|evidence|see|id)\s*[:：=]?\s*)"
_IDS = rf"[\^#]?{_LEAD}?e\d{{1,9}}(?:\s*(?:[,;&–、-]|and)?\s*{_LEAD}?e\d{{1,9}}){{0,50}}"
_OPEN, _CLOSE = r"(?:\\?\[\[?|[【［〔])[ ]?", r"[ ]?(?:\\?\]|[】］〕])"
_NEAR = re.compile(
    rf"""(?P<outer>\[)?{_OPEN}\^?{_WORD}(?:[ ]?[:：=]|[ _-](?=[e\d]\d*\b))
        (?P<square>[^\[\]【】［］〔〕\n]{{1,300}}?){_CLOSE}(?(outer)\])
    |[(（]{_WORD}(?:[ ]?[:：=]|[ ](?=e\d))(?P<round>[^()（）\n]{{1,300}})[)）]
    |(?:\\(?=cite\{{)cite\{{|\{{{{1,2}}{_WORD}[:=])(?P<curly>[^{{}}\n]{{1,300}})\}}{{1,2}}
    |<cite(?:>|:)(?P<tag>\s*e\d[^<>\n]{{0,300}})(?:</cite)?>
    |\bcite:[ ]?(?P<plain>e\d{{1,9}})\b
    |(?P<code>```.*?```|`[^`\n]*`)
    |(?P<twice>\[)?{_OPEN}(?P<bare>{_IDS}){_CLOSE}(?(twice)\])""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_IN_PARENTHESES = re.compile(rf"[(（]({_IDS})[)）]", re.IGNORECASE)
_PART = re.compile(
    rf"(?i)[\s\"'`<#^]*{_LEAD}?[\"'`<#]?e?(\d{{1,9}})(?:\s*[-–]\s*e(\d{{1,9}}))?(?![\w-]|\.\w)"
)
_PLACE = re.compile(r"(?i)\s*(?:(?:pp?\.|pages?|lines?|rows?|§)\s*[\d\s–-]+)?")
_SEPARATOR = re.compile(r"(?i)[,;&、，]|\band\b|(?<=\d)\s+(?=(?:cite:)?e\d)")
_GONE = "\ufdd0"  # a noncharacter, which stands for a marker until the space before it has gone too
_REPEATED = re.compile(r"(\[source: [^\]\n]{1,300}\])(?: ?\1)+")


def ids_in(text: str) -> list[str]:
    """What the markers of a tidied text name, each once."""
    return list(dict.fromkeys(_MARKER.findall(text)))


def tidied(text: str, shown: Collection[str]) -> str:
    """`text` with each near miss, such as `[Cite: e3, e4]`, written as the format has it.

    An invented id is rewritten like any other, so that it is caught. `shown` are the real ones: without any, `[e4]`
    is just text.
    """

    def rewrite(found: re.Match[str]) -> str:
        if code := found["code"]:  # there `rows[e1]` is code, but a marker is a marker
            return code if "cite" not in code.lower() else found[0][0] + tidied(code[1:-1], ()) + found[0][-1]
        if bare := found["bare"]:
            names = _names(bare)
            certain = bool(shown) and (
                not re.search(r"E\d", bare) or set(names) <= set(shown)
            )  # or it is [E501]
            return _markers(names) if certain else found[0]
        return _markers(_names(next(filter(None, found.group("square", "round", "curly", "tag", "plain")))))

    def if_real(found: re.Match[str]) -> str:
        names = _names(found[1])
        return _markers(names) if set(names) <= set(shown) and not re.search(r"E\d", found[1]) else found[0]

    text = _NEAR.sub(rewrite, text)
    # "(e4)" may be anything, unless it is all that the answer has by way of citations.
    return text if _MARKER.search(text) else _IN_PARENTHESES.sub(if_real, text)


def evidence_ids(text: str) -> list[str]:
    """Every evidence id that a marker in `text` could name, however it is written."""
    return (
        _names(",".join(found)) if (found := re.findall(r"(?i)e\d{1,9}(?:\s*[-–]\s*e\d{1,9})?", text)) else []
    )


def spelt_out(text: str, files: Mapping[str, str]) -> str:
    """`text` for an outside reader: a marker becomes `[source: FILE]`, or goes if its id has no file.

    The text may be data, so whatever could be something else, such as `rows[e1]` or `\\cite{knuth}`, is kept.
    """

    def rewrite(found: re.Match[str]) -> str:
        if code := found["code"]:
            return code[0] + spelt_out(code[1:-1], files) + code[-1] if "[cite:" in code else code
        listed = next(filter(None, found.group("square", "round", "curly", "tag", "plain", "bare")))
        names, glued = _names(listed), text[found.start() - 1 : found.start()].isalnum()
        if not re.search(r"\be\d", listed) or (found["bare"] and (glued or not files.keys() >= set(names))):
            return found[0]
        return "".join(f"[source: {file}]" for file in dict.fromkeys(map(files.get, names)) if file) or _GONE

    spelt = re.sub(f" ?{_GONE}", "", _NEAR.sub(rewrite, text))
    return text if spelt == text else _REPEATED.sub(r"\1", spelt)


def _names(listed: str) -> list[str]:
    names = []
    for part in _SEPARATOR.split(listed):
        if found := _PART.match(part):
            first, last = int(found[1]), int(found[2] or found[1])
            numbers = range(first, last + 1) if 0 <= last - first <= MOST_IN_RANGE else (first, last)
            names += [f"e{number}" for number in numbers]
        elif not _PLACE.fullmatch(part):
            names.append(part.strip())
    return names or [listed.strip() or "?"]


def _markers(names: list[str]) -> str:
    return "".join(f"[cite:{name}]" for name in dict.fromkeys(names))
