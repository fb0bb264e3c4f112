"""Where a label, or another piece that is to be ignored, is dropped."""

from collections.abc import Iterator

from asymptote.checking.latex.atoms import SEPARATORS, Atom, Atoms, shape_of
from asymptote.checking.latex.edits import Edit, neighbours
from asymptote.checking.latex.typography import WITH_LIMITS, is_name


def dropped(label: Atoms, atoms: Atoms, is_script: bool = False) -> Iterator[Edit]:
    """One symbol is dropped only as an argument or in a script, and anything else anywhere."""
    lead = label[0].text if label[0].text in SEPARATORS else ""
    sign, own = ("", label[bool(lead) :]) if label[0].text else label[0].parts[0][:2]
    is_listed = bool(lead) or (len(own) == 1 and (is_name(own[0].text) and not _is_word(own[0])))
    place = 0
    while place < len(atoms):
        end = place + len(own)
        is_here = shape_of(atoms[place:end]) == shape_of(own) and (is_script or not sign)
        if is_here and not (is_listed or sign):
            yield Edit(atoms[place].start, atoms[end - 1].end)
        elif is_here and (edit := _without_argument(atoms, place, end, bool(lead))):
            yield edit
        else:
            end, atom = place + 1, atoms[place]
            for part in atom.parts:
                is_own = part.sign and sign in ("", part.sign) and atom.text not in WITH_LIMITS
                if is_own and not lead and shape_of(own) in map(shape_of, _forms(part.atoms)):
                    yield Edit(part.start, part.end)
                else:
                    yield from dropped(label, part.atoms, bool(is_own))
        place = end


def _forms(script: Atoms) -> list[Atoms]:
    """With and without any brackets around it."""
    return [script, *[script[1:-1]] * ([x.opens for x in (*script[:1], *script[-1:])] == [1, -1])]


def _is_word(atom: Atom) -> bool:
    return len(atom.text) > 1 and atom.text.isalpha()


def _without_argument(atoms: Atoms, start: int, end: int, is_led: bool) -> Edit | None:
    """It takes a separator with it, and a comma rather than a bar; or else its brackets."""
    if any(x.text for x in neighbours(atoms, start, end)):
        return None
    before, after = (atoms[k].text if 0 <= k < len(atoms) else "" for k in (start - 1, end))
    if before == after == "|" or (is_led and before not in SEPARATORS):
        return None
    if after == "," or (after in SEPARATORS and before not in SEPARATORS):
        return Edit(atoms[start].start, atoms[end].end)
    if before in SEPARATORS:
        return Edit(atoms[start - 1].start, atoms[end - 1].end)
    is_call = start > 1 and atoms[start - 1].opens > 0 and is_name(atoms[start - 2].text)
    if not (is_call and after and atoms[end].opens < 0):
        return None
    scripts = atoms[end].parts
    return Edit(atoms[start - 1].start, scripts[0].start if scripts else atoms[end].end)
