"""Street addresses in text: a street with a house number, and the flat, postcode and town that follow it."""

import re
from collections.abc import Iterator

from kclone.lazy_regex import lazy_regex
from kclone.maskers.finders.words import any_of

_WORD = r"[^\W\d_][\w'’.-]{0,30}+"
_CAPITAL = r"(?-i:[A-ZÀ-ÝŁŚŻ])[^\W\d][\w'’-]{0,30}+"
_NUMBER = r"[0-9]{1,5}+(?:[ ]?(?:bis|ter)\b|[a-z]\b)?(?:[-/][0-9]{1,4}+[a-z]?){0,3}(?![\w%€]|[.,:][0-9])"
_NOT_A_NAME = any_of("""the a an on in to of for and or at by is are was from with per this that my our your down up
minutes? mins? hours? days? weeks? miles? km cars? people items? boxes pallets? gb tb""")
_LINK = any_of("de del des du la las le les los el da das do dos di della dei degli van y d['’] l['’]")

_ENGLISH = any_of("""street st road rd avenue ave lane ln drive boulevard blvd crescent cres terrace highway hwy parkway
pkwy mews""")
_ENGLISH_WITH_CAPITALS = any_of("""dr close court ct place pl way square sq gardens grove hill park row walk circle
cir trail loop rise view green parade quay wharf alley plaza ridge heights broadway vale gate end pike run path marg
nagar""")
_ENDINGS = any_of("""stra(?:ß|ss)e str\\.? weg gasse allee platz damm ufer chaussee steig pfad graben promenade straat
laan plein gracht kade dijk singel gatan gata vägen vej gade veien katu""")
_ENDINGS_WITH_CAPITALS = any_of("ring markt hof berg feld wall kamp tor park garten wiese")
_GERMAN_START = any_of(
    r"Am An\ de[rmn] Im In\ de[rmn] Zu[rm] Auf\ de[rm] Unter\ de[rmn] Hinter\ de[rm] Beim".replace("\\ ", "[\\x20]")
)
_FRENCH = any_of("""rue avenue av\\.? boulevard bd bld boul\\.? chemin impasse all[ée]e place quai route rte cours
square passage r[ée]sidence chauss[ée]e faubourg sentier lotissement mont[ée]e esplanade rang""")
_SOUTHERN = any_of("""calle c/ cl\\.? avenida avda\\.? av\\.? paseo pº plaza pza\\.? camino carrera cra\\.? carretera
ctra\\.? ronda traves[ií]a carrer avinguda passeig rambla calzada pasaje jir[oó]n glorieta rua travessa pra[cç]a
alameda viale piazza vicolo os\\.? ul\\.? ulica aleja jalan (?-i:V[ií]a|VIA|Corso|Largo)""")

_UNIT_NAME = any_of("""apt apartment appt app flat unit suite ste floor fl room bldg building blk block whg wohnung top
stiege b[aâ]t b[aâ]timent [ée]tage esc escalera piso puerta pta planta portal depto dpto apto int m""")
_SIDE = any_of("izq izda izquierda dcha der derecha bajo [aá]tico og eg links rechts floor [ée]tage piso")
_UNIT = rf"""(?:{_UNIT_NAME}\b\.?[ ]?\#?(?:[0-9][\w/-]{{0,6}}|[a-z][0-9]{{0,4}})\b | \#[ ]?[0-9][\w-]{{0,7}}
    | [0-9]{{1,2}}(?:\.?[ºª°][ ]?(?:{_SIDE}\b|[a-z0-9]\b[ºª]?)? | (?:\.|e|st|nd|rd|th)?[ ]?{_SIDE}\b) | {_SIDE}\b)"""
_POSTCODE = r"""(?:[a-z]{1,2}[0-9][a-z0-9]?[ ]?[0-9][a-z]{2} | [a-z][0-9][a-z][ ]?[0-9][a-z][0-9]
    | [0-9]{4}[ ]?(?-i:[A-Z]{2}) | [0-9]{2,5}-[0-9]{3,4} | (?:[a-z]{1,2}-?)?[0-9]{4,6})(?!\w|[-/.][0-9]|[ ][0-9]{3})"""
_NOT_TOWN = any_of("tel phone ph tlf and und et y is ist est bitte please pls merci danke gracias instead")
_TOWN = rf"(?!{_NOT_TOWN}\b){_CAPITAL}(?:[ ](?:(?:{_LINK}|am|an[ ]der|upon|sur)[ ])?(?!{_NOT_TOWN}\b){_CAPITAL}){{0,2}}"
_GAP = r"(?:[ ]?[,\n-][ ]?|[ ])"
_REST = lazy_regex(
    rf"""\.?(?:[ ](?-i:[NSEWO]|[NS][EW])\b)?(?:{_GAP}{_UNIT}){{0,3}}(?:
          {_GAP}{_POSTCODE}(?:,?[ ](?:{_TOWN}|(?!{_NOT_TOWN}\b)[^\W\d_][\w-]{{2,30}}))?
        | (?:{_GAP}(?!{_NOT_TOWN}\b){_WORD}){{1,5}}?{_GAP}{_POSTCODE}(?:[ ]{_TOWN})?
        | (?:,[ ]|[ ](?:in|à|en)[ ]){_TOWN}
    )?""",
    re.VERBOSE | re.IGNORECASE,
)
# Whatever short parts stand between the street and a postcode belong to the address too.
_TAIL = lazy_regex(
    rf"""(?:[ ,.\n-]{{1,3}}+(?!{_NOT_TOWN}\b)(?:(?-i:[A-ZÀ-Ý0-9\#])[^\s,]{{0,25}}+|[^\s,]{{1,4}}+(?![^\s,]))){{0,9}}?
    [ ,\n-]{{1,3}}+(?:{_POSTCODE}|[0-9]{{3}}[ ][0-9]{{2}}\b|(?-i:[A-Z][0-9]{{2}}[ ][A-Z0-9]{{4}})\b)
    (?:[ ]{_TOWN}(?:[ ](?-i:[A-HJ-Z][A-Z]?|[0-9]{{1,2}})\b)?)?
    (?:[ ]\((?-i:[A-Z]{{2}})\))?(?:,[ ]{_TOWN}(?=[ ]?[.,\n-]|\Z))?""",
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE = lazy_regex(
    rf"(?:\b{_UNIT}{_GAP}|\b{_CAPITAL}[ ](?:cottage|house|farm|court|lodge),[ ]){{1,2}}\Z", re.X | re.I
)
_NAME_PART = rf"(?!{_NOT_A_NAME}[ ])(?:{_WORD}|[0-9]{{1,3}}(?:st|nd|rd|th))"
# These start at the house number.
_NUMBER_FIRST = lazy_regex(
    rf"""(?<![\w.:/-]){_NUMBER},?[ ](?:
          (?:{_NAME_PART}[ ]){{1,4}}?{_ENGLISH}\b(?:[ ][0-9]{{1,3}}\b(?![ .:/-]?[0-9]))?
        | (?:(?:{_CAPITAL}|(?-i:[NSEW]\.?|St\.))[ ]){{1,3}}(?=(?-i:[A-Z]))(?:{_ENGLISH_WITH_CAPITALS}|{_ENGLISH})\b
        | {_CAPITAL}(?:[ ]{_WORD}){{0,3}}(?=,[ ]{_TOWN},?[ ](?-i:[A-Z]{{2}}[ ][0-9]{{5}}|[A-Z]{{1,2}}[0-9]\w?[ ][0-9]))
        | {_FRENCH}[ ](?:(?:{_WORD}[ ]|[0-9]{{1,2}}[ ]){{0,5}}{_WORD}(?=,?[ ][0-9]{{5}}\b)
            | (?:{_LINK}(?:[ ]|(?<=['’]))){{0,2}}{_WORD}(?<!\.)(?:[ ](?:{_LINK}[ ]){{0,2}}{_CAPITAL}){{0,3}}
            | (?:{_LINK}[ ]){{0,2}}[^\W\d_][\w'’-]{{0,30}})
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# These end where a house number starts, and are tried only there.
_STREET = lazy_regex(
    rf"""(?<![\w-])(?:
          (?:{_SOUTHERN}|{_FRENCH}(?=[ ](?:{_LINK}|{_CAPITAL})))(?:[ ]|(?<=[./]))
          (?:(?:{_WORD}|[0-9]{{1,2}}(?=[ ]de))[ ]){{0,4}}?(?!{_LINK}\b){_WORD}
        | (?:calle|carrera|cra\.?|avenida)[ ][0-9]{{1,3}}[a-z]?(?=[ ]?\#)
        | (?:(?-i:Alte|Neue|Große|Kleine|Obere|Untere)r?[ ]|(?-i:{_GERMAN_START})[ ](?:{_CAPITAL}[ ])?)?
          (?:[^\W\d_][\w.-]{{1,40}}?{_ENDINGS}|(?=(?-i:[A-ZÄÖÜ][a-zäöü]))\w{{4,20}}?{_ENDINGS_WITH_CAPITALS})
        | (?!(?:der|die|dem|den|einer?)[ ])(?:[^\W\d_]{{2,30}}(?:er|e|es)|{_CAPITAL})[ ]{_ENDINGS}
    ),?[ ]?(?:(?:n[º°o]|nr|n[uú]m(?:ero)?)\.?[ ]?|\#[ ]?)?\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_STREET_WORD = lazy_regex(
    rf"\b(?:{_SOUTHERN.lower()}|{_FRENCH})(?![a-z]{{2}})|(?:{_ENDINGS}|{_ENDINGS_WITH_CAPITALS})\W{{0,3}}(?:nr\W+)?\w\Z"
)
_ANY_STREET = lazy_regex(rf"(?<![\w-])(?:{_GERMAN_START}[ ])?(?:{_CAPITAL}[ ]){{1,3}}\Z")
_HOUSE_NUMBER = lazy_regex(rf"(?=[0-9s])(?<![\w:/-])(?<![0-9][.,])(?:{_NUMBER}|s/n\b)", re.IGNORECASE)
_THEN_TOWN = lazy_regex(rf",?[ \n][0-9]{{4,5}}(?:[ ]?[A-Z]{{2}})?[ ]{_CAPITAL}")
_PO_BOX = lazy_regex(r"\b(?:p\.? ?o\.? box|postfach|bo[iî]te postale|apartado(?: de correos)?) \Z", re.IGNORECASE)
_LONGEST_STREET = 60
# A street whose name has no capital has one of these.
CUES = rf"""\b(?:{_ENGLISH}|{_FRENCH}|{_SOUTHERN}|box|postfach|postale|apartado)(?:[^a-z]|$)|\bc/""" + (
    rf"|(?:{_ENDINGS}|{_ENDINGS_WITH_CAPITALS})(?:[^a-z]|$|n[or]|num)"
)


def address_spans(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for number in _HOUSE_NUMBER.finditer(text):
        start, end = number.span()
        if start < done:
            continue
        window = max(done, start - _LONGEST_STREET)
        if found := _NUMBER_FIRST.match(text, start):
            end = found.end()
        elif not (
            text[max(0, start - 4) : start].strip(" ,.#")[-1:].isalnum()
            and (
                found := (_STREET_WORD.search(text[window : start + 1].lower()) and _STREET.search(text, window, start))
                or (_THEN_TOWN.match(text, end) and _ANY_STREET.search(text, window, start))
                or _PO_BOX.search(text, max(window, start - 22), start)
            )
        ):
            continue
        start = found.start()
        before = _BEFORE.search(text, max(done, start - 40), start)
        rest = _REST.match(text, end)
        done = rest.end() if rest and rest[0] != "." else end
        done = tail.end() if (tail := _TAIL.match(text, end)) and tail.end() > done else done
        yield before.start() if before else start, done
