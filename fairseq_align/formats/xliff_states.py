"""Reading and setting the review state of an XLIFF segment, by the standard and by CAT tools."""

import re
from typing import NamedTuple

from fairseq_align.formats import xml

_MEMOQ, _PHRASE = "{MQXliff}", "{http://www.memsource.com/mxlf/2.0}"
# XLIFF 2 has no state for "needs review", but lets each tool define sub-states.
_OUR_SUB_STATE = "fairseq-align:needs-review"
_UNREVIEWED_SUB_STATE = re.compile(r"needs.?review|fuzzy|machine|\bmt\b", re.IGNORECASE)
_UNREVIEWED_QUALIFIERS = ("mt-suggestion", "leveraged-mt", "fuzzy-match")
_APPROVED_STATES = ("reviewed", "final", "signed-off")
_MEMOQ_APPROVED = ("ManuallyConfirmed", "Reviewer1Confirmed", "Reviewer2Confirmed", "Proofread")
_TRADOS_APPROVED = ("ApprovedTranslation", "ApprovedSignOff")


class State(NamedTuple):
    """What a file says about one segment. The flags are as in `Unit`."""

    name: str
    is_unreviewed: bool
    is_approved: bool


def standard_state(holder: xml.Node) -> str:
    """Return the ``state`` of a ``<segment>``, or of the target of a ``<trans-unit>``."""
    if xml.name(holder) == "segment":
        return holder.get("state", "initial")
    return _target_attribute(holder, "state")


def read_state(holder: xml.Node, trados: xml.Node | None) -> State:
    """Return the state of a segment.

    Args:
        holder: the ``<segment>`` of XLIFF 2, or the ``<trans-unit>`` of XLIFF 1.2.
        trados: the segment's ``<sdl:seg>``, if it has one.
    """
    state = _by_standard(holder)
    # A CAT tool updates its own attributes, and may leave the standard ones out of date.
    if own := _by_tool(holder, trados):
        state = own._replace(is_approved=own.is_approved or state.is_approved)
    return state._replace(is_unreviewed=state.is_unreviewed and not state.is_approved)


def _by_standard(holder: xml.Node) -> State:
    if xml.name(holder) == "segment":
        name, detail = holder.get("state", ""), holder.get("subState", "")
        is_unreviewed = _UNREVIEWED_SUB_STATE.search(detail) is not None
    else:
        name, detail = standard_state(holder), _target_attribute(holder, "state-qualifier")
        is_unreviewed = name.startswith("needs-") or detail in _UNREVIEWED_QUALIFIERS
    is_approved = name in _APPROVED_STATES
    if holder.get("approved") == "yes":
        name, is_approved = name or "approved", True
    return State(", ".join(filter(None, [name, detail])), is_unreviewed, is_approved)


def _by_tool(holder: xml.Node, trados: xml.Node | None) -> State | None:
    if status := holder.get(f"{_MEMOQ}status"):
        return State(status, status not in _MEMOQ_APPROVED, status in _MEMOQ_APPROVED)
    if level := holder.get(f"{_PHRASE}confirmed"):
        is_confirmed = level not in ("0", "false")
        return State("confirmed" if is_confirmed else "unconfirmed", not is_confirmed, is_confirmed)
    if trados is None:
        return None
    if level := trados.get("conf"):
        is_approved = level in _TRADOS_APPROVED
        return State(level, not is_approved and level != "Translated", is_approved)
    if trados.get("origin") in ("mt", "nmt"):
        return State("machine translation", True, False)
    return None


def is_locked(unit: xml.Node, trados: xml.Node | None) -> bool:
    """Return whether a CAT tool has locked a segment, or its unit must not be translated."""
    locks = [unit.get(f"{_MEMOQ}locked"), unit.get(f"{_PHRASE}locked")]
    if trados is not None:
        locks.append(trados.get("locked"))
    if "locked" in locks or "true" in locks:
        return True
    inherited = (node.get("translate") for node in (unit, *unit.iterancestors()))
    return next(filter(None, inherited), "yes") == "no"


def mark_for_review(holder: xml.Node, trados: xml.Node | None, is_new: bool) -> None:
    """Mark a segment whose target has been changed. `is_new` is as in `Adapter.write`."""
    if xml.name(holder) == "segment":
        holder.set("state", "translated")
        holder.set("subState", _OUR_SUB_STATE)
    elif (target := xml.child(holder, "target")) is not None:
        target.set("state", "needs-review-translation")
        holder.attrib.pop("approved", "")
        if is_new:  # the qualifier says where the old target came from
            target.attrib.pop("state-qualifier", "")
    if f"{_MEMOQ}status" in holder.attrib:
        holder.set(f"{_MEMOQ}status", "MachineTranslated" if is_new else "PartiallyEdited")
    if f"{_PHRASE}confirmed" in holder.attrib:
        holder.set(f"{_PHRASE}confirmed", "0")
        if is_new:
            holder.set(f"{_PHRASE}trans-origin", "mt")
    if trados is not None:
        trados.set("conf", "Draft")
        if is_new:
            trados.attrib.update({"origin": "mt", "origin-system": "fairseq-align"})
            for match_score in ("percent", "text-match", "struct-match"):
                trados.attrib.pop(match_score, "")


def _target_attribute(unit: xml.Node, name: str) -> str:
    target = xml.child(unit, "target")
    return "" if target is None else target.get(name, "")
