"""Birth dates and government ids in text: by the words before them, or by their check digits."""

import importlib
import re
from collections.abc import Iterator

from kclone.lazy_regex import lazy_regex
from kclone.maskers.detectors import text_before
from kclone.maskers.finders.words import any_of

_MONTH = (
    any_of(
        "jan j[aä]n ene feb f[eé]v m[aä]r apr avr abr ma[iy] jun jui jul aug ao[uû] ago sep set o[ck]t nov d[eéi][cz]"
    )
    + r"[^\W\d]{0,7}+\.?"
)
_DAY, _YEAR = r"[0-3]?[0-9](?:st|nd|rd|th|er|\.|º)?", r"(?:(?:19|20)[0-9]{2}|['’]?[0-9]{2})"
_DATE = lazy_regex(
    rf"""(?<!\w)(?<![0-9][./-])(?:
          [0-3]?[0-9]([./ -])[ ]?[0-3]?[0-9]\1[ ]?{_YEAR} | (?:19|20)[0-9]{{2}}([./-]?)[01]?[0-9]\2[0-3]?[0-9]
        | (?:the[ ])?{_DAY}[ /-]?(?:of[ ]|de[ ])?{_MONTH}(?:,?[ /-]?(?:del?[ ])?{_YEAR})?
        | {_MONTH}[ ](?:{_DAY}(?:,?[ ]{_YEAR})?|(?:19|20)[0-9]{{2}})
        | [0-3][0-9][0-3][0-9]{_YEAR} | (?:19|20)[0-9]{{2}}
    )(?!\w|[./:-][0-9])""",
    re.VERBOSE | re.IGNORECASE,
)
_BIRTH_WORDS = any_of(r"""d\.?o\.?b born birth\w* b-?day b\. geb geb\. geboren\w* geburts\w+ n[ée]\(?e?\)?[\x20]le
naissance ddn anniversaire naci\w* nac[ií] f\.?[\x20]?nac\w* fdn cumplea[nñ]os nat[oa] nasc\w+ geboorte\w+""")
_BIRTH_CUE = lazy_regex(rf"(?:\b{_BIRTH_WORDS}(?![^\W\d])[^0-9\n]{{0,40}}|\*[ ]?)\Z")
_BORN_AFTER = lazy_regex(r"[ ](?:in[ ]\w+[ ])?(?:geboren|\(dob\))", re.IGNORECASE)
# Business texts seldom give the very day of anything so long ago, other than a birth.
_LONG_AGO = lazy_regex(r"(?<![0-9])(?:19[0-9]{2}|200[0-9])(?![0-9])")
_OTHER_EVENT = lazy_regex(r"founded|established|built|since|dated|gegründet|seit|fond[ée]|depuis|fundad|desde")
_MAY_HOLD_BIRTH = lazy_regex(rf"\b{_BIRTH_WORDS}|19[0-9]{{2}}|200[0-9]|[*]")

_ID_WORDS = any_of(r"""ssn social[\x20]sec\w* passport licen[cs]e dl tax[\x20](?:id|number|no|file|code|ref\w*) tin
itin utr national[\x20](?:id|insurance)\w* nino ni[\x20](?:no|number) nhs medicare medicaid sin tfn ird pps\w* nric
aadhaa?r pan id[\x20_-]?(?:card|number|no|nr) identity steuer\w* idnr (?:personal)?ausweis\w* perso
(?:reise)?pass(?:nummer|-?nr) reisepass f[uü]hrerschein\w* (?:sozial|renten|kranken)?versich\w*(?:nummer|nr) sv-?n\w*
svnr kvnr rvnr ahv\w* nir s[ée]cu\w* insee passeport permis cni identit[ée] (?:codice|num[ée]ro)[\x20]fiscale?
registre[\x20]national niss s[ée]jour nas dni nie nif nss seg\w*\.?[\x20]social pasaporte c[ée]dula curp rfc rut
cui[lt] carn[eé]t? cpf rg bsn pesel personn\w+ cpr mrn ת\.?ז\.?
инн снилс паспорт\w*""")
_ID_CUE = lazy_regex(rf"\b{_ID_WORDS}(?![^\W\d])[^\n]{{0,40}}\Z")
# Groups of capitals and digits. Small letters count only in a group that has a digit.
_GROUP = r"(?:[A-Za-z]{0,8}+[0-9][0-9A-Za-z]{0,20}+)"
_CODE = lazy_regex(
    rf"(?<!\w)(?=[A-Z0-9]|[a-z]{{1,8}}+[0-9])(?<![A-Z]{{3}}-)(?:(?!ID|DL|N[IOR])[A-Z]{{1,2}}[ -])?{_GROUP}"
    rf"(?:[ ./-]{_GROUP}|[ ][A-Z](?=[ ][0-9])){{0,7}}+(?:[ -][A-Z]\b)?"
)
_SEPARATORS = lazy_regex("[ ./-]")
# By shape, the modules of python-stdnum that know such a number's check digits.
_NATIONAL = {
    "[0-9]{8}[A-Z]": "es.dni",
    "[XYZ][0-9]{7}[A-Z]": "es.nie",
    "[12][0-9]{5}[0-9AB][0-9]{8}": "fr.nir",
    "[A-Z]{6}[0-9]{2}[A-Z][0-9]{2}[A-Z][0-9]{3}[A-Z]": "it.codicefiscale",
    "[A-Z]{4}[0-9]{6}[HM][A-Z]{5}[0-9A-Z][0-9]": "mx.curp",
    "[A-Z]{3}P[A-Z][0-9]{4}[A-Z]": "in_.pan",
    "756[0-9]{10}": "ch.ssn",
    "[0-9]{17}[0-9X]": "cn.ric",
    "[0-9]{7}[A-W][AH]?": "ie.pps",
    "[0-9]{6}A?[0-9]{3}[A-Y]": "fi.hetu",
}
# Some of any numbers pass these by chance, so they count only where many values do.
_NATIONAL_DIGITS = {
    "[0-9]{9}": "nl.bsn ca.sin au.tfn",
    "[0-9]{10}": "se.personnummer gb.nhs at.vnr",
    "[0-9]{11}": "de.idnr br.cpf pl.pesel be.nn no.fodselsnummer tr.tckimlik ar.cuit",
    "[0-9]{12}": "in_.aadhaar se.personnummer",
    "[0-9]{13}": "za.idnr ro.cnp kr.rrn",
    "[0-9]{15}": "imei",
    "[0-9]{7,8}[0-9K]": "cl.rut",
}
_SHAPES = [(lazy_regex(shape), names.split()) for shape, names in (*_NATIONAL.items(), *_NATIONAL_DIGITS.items())]
# Britain's insurance number and driving licence, Germany's pension number and Singapore's card.
_BY_SHAPE = lazy_regex(
    r"[A-CEGHJ-PR-TW-Z]{2}[0-9]{6}[A-D]|[A-Z9]{5}[0-9]{6}[A-Z9]{2}[0-9][A-Z]{2}|[0-9]{8}[A-Z][0-9]{3}|[STFG][0-9]{7}[A-Z]"
)
_LOOSE_PHONE = lazy_regex(
    r"0[1-9][0-9]{8,10}"
    r"|[6-9][0-9]{2}(?:[ .-][0-9]{2,3}){2,3}|(?!20[0-9]{2}\D)[2-9][0-9]{2,4}[ ./-][0-9]{3,4}[ .-]?[0-9]{2,4}"
    r"|[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}"
)
_OTHER_LABEL = lazy_regex(
    r"""\b(?:order|invoice|inv|ref|r[ée]f[ée]rence|tracking|lot|batch|sku|isbn|ean|po|ticket|case|serial|s/n|item|part|txn
    |booking|reservation|conf|confirmation|job|quote|receipt|shipment|waybill|awb|asset|epoch|pid|build|version
    |re-nr|kd-nr|(?:bestell|rechnung|auftrag|sendung|vorgang|artikel|buchung|serien|beleg|charge|lieferschein)\w*
    |commande|facture|colis|suivi|dossier|devis|s[ée]rie|r[ée]servation
    |orden|reserva|env[ií]o|pedido|factura|albar[aá]n|lote|referencia|expediente)
    \.?(?:[ _-](?:number|no|nr|id|n[°º])\.?)?[ :\#=]{0,3}\Z""",
    re.VERBOSE,
)
_CALLING = lazy_regex(
    r"\b(?:call|ring|reach|phone|text|contact|number|erreich|[ar]\w*ruf|nummer|r?appel|joign|joindre|num[eé]ro|ll[aá]m|l[ií]nea)"
)
# A lone number counts only in a text that has one of these.
CUES = rf"\b{_BIRTH_WORDS}(?:[^a-z]|$)|\b{_ID_WORDS}(?:[^a-z]|$)|{_CALLING.pattern}"


def birth_spans(text: str) -> Iterator[tuple[int, int]]:
    for date in _DATE.finditer(text) if _MAY_HOLD_BIRTH.search(text.lower()) else ():
        start, end = date.span()
        is_old_day = not date[0].isdigit() and len(re.findall("[0-9]+", date[0])) > 1 and _LONG_AGO.search(date[0])
        before = text_before(text, start, 60)
        if (
            (is_old_day and not _OTHER_EVENT.search(before[-25:]))
            or _BIRTH_CUE.search(before)
            or _BORN_AFTER.match(text, end)
        ):
            yield start, end


def id_spans(text: str) -> Iterator[tuple[int, int]]:
    """Also the unlabelled numbers that could as well be a phone's."""
    for code in _CODE.finditer(text):
        compact, start = _SEPARATORS.sub("", code[0]), code.start()
        if len(compact) < 6 or sum(map(str.isdigit, compact)) < 4 or (_DATE.fullmatch(code[0]) and compact != code[0]):
            continue
        may_be_phone = compact.isdigit() and 9 <= len(compact) <= 12
        before = text_before(text, start, 60)
        if national_ids(compact) or (
            (
                _ID_CUE.search(before)
                or (
                    may_be_phone
                    and ((len(compact) < 12 and _LOOSE_PHONE.fullmatch(code[0])) or _CALLING.search(before))
                )
            )
            and not _OTHER_LABEL.search(before[-28:])
        ):
            yield code.span()


def national_ids(text: str, with_digits_only: bool = False) -> set[str]:
    """The kinds of government id that this is a valid one of."""
    compact = _SEPARATORS.sub("", text).upper()
    shapes = _SHAPES if with_digits_only else _SHAPES[: len(_NATIONAL)]
    kinds = (kind for shape, names in shapes if shape.fullmatch(compact) for kind in names)
    valid = {
        kind
        for kind in kinds
        if importlib.import_module(f"stdnum.{kind}").is_valid(text if kind == "fi.hetu" else compact)
    }
    return valid | ({"shape"} if _BY_SHAPE.fullmatch(compact) else set())
