"""People's names in other scripts than the Latin one: by first names, by honorifics, and in the midst of Latin text."""

import functools
import re
from collections.abc import Iterator

from kclone.maskers.finders.words import any_of, name_lists, plain, word_set

Span = tuple[int, int]
_CASED, _UNCASED = "\u0370-\u03ff\u1f00-\u1fff\u0400-\u052f", "\u05d0-\u05ea\u0620-\u065f\u066e-\u06d3\u0900-\u0963"
_HAN, _KATAKANA, _HANGUL = "\u4e00-\u9fff々", "\u30a1-\u30ff", "\uac00-\ud7a3"
_OTHER = f"{_CASED}{_UNCASED}{_HAN}\u3041-\u3096{_KATAKANA}{_HANGUL}"
_RUN = re.compile(f"[{_OTHER}]++(?:[ ・·-][{_OTHER}]++)*+")
_CASED_WORD, _UNCASED_WORD = re.compile(f"[{_CASED}]++(?:-[{_CASED}]++)?"), re.compile(f"[{_UNCASED}]++")
_LATIN = re.compile("[A-Za-z]")
_SURNAME_ENDING = re.compile(
    "(?:[ео]в|ин|ын)(?:а|ой|у|ым|е)?$|[сц]ь?к(?:ии|ая|ого|ому|ои|ую|а)$|(?:енко|[ую]к|[ео]вич|[ео]вн[аыеу])[ауе]?$"
    "|(?:[ιαη]δη|ακη|πουλο|ατο|ωτη)[συ]?$|ιδου$"
)
_TITLES = word_set("""κ κος κα κυριος κυρια κυριο г-н г-жа господин госпожа пан пані клиент клиентка клієнт
السيد السيدة الأستاذ الأستاذة الدكتور الدكتورة العميل العميلة الآنسة المهندس מר גברת גב הלקוח הלקוחה
श्री श्रीमती सुश्री डॉ""")
_JOINING = word_set("بن بنت ابن عبد أبو آل بو ابو בן בת")
_FUNCTION_WORDS = word_set("""في من على إلى عن مع أن بخصوص قد لم لا هذا هذه التي الذي של את על עם אל לא כי זה אם או גם
को का की के ने से में पर है और जी कल आज यह""")
_CHINESE_SURNAMES = (
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭"
    "曾肖田董袁潘于蒋蔣蔡余杜叶葉程苏蘇魏吕呂丁任沈姚卢盧姜崔钟鍾谭譚陆陸汪范金石廖贾賈夏韦韋付方白"
    "邹鄒孟熊秦邱江尹薛闫段雷侯龙龍史陶黎贺賀顾顧毛郝龚龔邵万錢钱严嚴覃武戴莫孔汤湯"
)
_CHINESE_NAME = f"(?:[欧歐][阳陽]|司[马馬徒]|上官|[诸諸]葛|[{_CHINESE_SURNAMES}])"
_CHINESE_CUE = any_of("""客户 客戶 顾客 顧客 用户 用戶 收件人 寄件人 联系人 聯絡人 联系 聯絡 姓名 员工 員工 患者
司机 司機 经理 經理 通知 我是 我叫 由 请 請 给 給 找 与 和""")
_KOREAN_SURNAMES = (
    "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민나진지엄채원천방"
    "공현함변염여추도소석선설마길연위표명기반왕금옥육인맹제모탁국어은편용"
)
_KOREAN_NAME = f"[{_KOREAN_SURNAMES}] ?[{_HANGUL}]{{2}}"
_JAPANESE_NAME = (
    f"[{_HAN}]{{1,4}} ?(?:[\u3041-\u3096]{{0,3}}?|[{_HAN}]{{1,3}})|[{_KATAKANA}]{{2,12}}(?:[ ・][{_KATAKANA}]{{2,12}})?"
)
_UNSPACED_NAMES = re.compile(
    f"{_CHINESE_CUE}[:： ]?({_CHINESE_NAME}[{_HAN}]{{1,2}})"
    f"|({_CHINESE_NAME}[{_HAN}]{{0,2}})(?=先生|女士|小姐|老[师師]|[医醫]生|经理|經理|[师師]傅|同学|同學)"
    f"|(?<![おご{_HAN}])(?!皆|仕様|同様|各位|多様|模様|客様|担当者|関係者|利用者|会員|患者)"
    f"({_JAPANESE_NAME}) ?(?=様|さん|さま|氏(?!名)|くん|ちゃん|殿|部長|課長)"
    f"|(?:氏名|名前|担当者?|宛名|契約者)[:：は] ?([{_HAN}]{{2,4}}(?: ?[{_HAN}]{{1,3}})?)"
    f"|(?<![{_HANGUL}])(?!고객|여러분|이용자|사용자|선생님)"
    f"({_KOREAN_NAME})(?= ?(?:님|씨|고객님|과장|대리|부장|팀장|기사님|선생님|사원|차장|환자))"
    f"|(?:성명|이름|담당자|받는 ?분|수령인|예금주)[:：은는]? ?({_KOREAN_NAME})"
)
_ALONE = re.compile(f"{_CHINESE_NAME}[{_HAN}]{{1,2}}|{_KOREAN_NAME}")
_QUOTING = re.compile(r"(?i)\b(?:label|sign|button|word|text|title|translat\w+|banner|error|stamped|marked)\b")
_MOST_WORDS = 4


def spans_in_other_scripts(text: str) -> Iterator[Span]:
    runs = [] if text.isascii() else list(_RUN.finditer(text))
    if not runs:
        return
    if len(_LATIN.findall(text)) > sum(len(run[0]) for run in runs):  # little else is left in its own script
        short = (run for run in runs if len(run[0]) > 1 and run[0].count(" ") < _MOST_WORDS)
        yield from (run.span() for run in short if not _QUOTING.search(text, max(0, run.start() - 40), run.start()))
    if _ALONE.fullmatch(text.strip()):
        yield runs[0].span()
    yield from (found.span(found.lastindex or 0) for found in _UNSPACED_NAMES.finditer(text))
    yield from _with_capitals(text)
    yield from _without_capitals(text)


@functools.cache
def _stems() -> frozenset[str]:
    """Greek and Slavic names change their endings."""
    return frozenset(
        re.sub("(?:ος|ης|ας|οσ|ησ|ασ|[αηωаяиьй])$", "", name) for name in name_lists().first_in_other_scripts
    )


def _is_first_name(word: str) -> bool:
    return any(len(stem) > 2 and stem in _stems() for stem in (word, word[:-1], word[:-2]))


def _with_capitals(text: str) -> Iterator[Span]:
    """Each run of words with a capital, if one is a first name or two in a row end like a surname."""
    run: list[re.Match[str]] = []
    before = ""
    for word in (*_CASED_WORD.finditer(text), None):
        is_capital = word and word[0].istitle() and plain(word[0]) not in _TITLES and len(word[0]) > 1
        if run and not (word and is_capital and text[run[-1].end() : word.start()] == " "):
            words = [plain(it[0]) for it in run]
            starts_sentence = text[: run[0].start()].rstrip()[-1:] in ("", ".", "!", "?") and before not in _TITLES
            if starts_sentence and not (_is_first_name(words[0]) or _SURNAME_ENDING.search(words[0])):
                run, words = run[1:], words[1:]
            has_surname = len(words) > 1 and any(map(_SURNAME_ENDING.search, words))
            if words and (any(map(_is_first_name, words)) or has_surname or before in _TITLES):
                is_doubtful = starts_sentence and len(run) == 1 and words[0] not in name_lists().first_in_other_scripts
                yield from [] if is_doubtful else [(run[0].start(), run[-1].end())]
            run = []
        if word and is_capital:
            run.append(word)
        elif word:
            before = plain(word[0])


def _without_capitals(text: str) -> Iterator[Span]:
    """A first name or a title, and the word after it, which is taken for the surname."""
    words, done = list(_UNCASED_WORD.finditer(text)), 0
    for at, word in enumerate(words):
        is_titled = (
            at > 0 and words[at - 1][0] in _TITLES and text[words[at - 1].end() : word.start()].strip(" .") == ""
        )
        is_listed = plain(word[0]) in name_lists().first_in_other_scripts
        if at < done or word[0] in _FUNCTION_WORDS or word[0] in _TITLES or not (is_titled or is_listed):
            continue
        done, wanted = at + 1, 1
        while wanted and done < len(words) and text[words[done - 1].end() : words[done].start()] == " ":
            if (following := words[done][0]) in _FUNCTION_WORDS:
                break
            is_middle = following in _JOINING or plain(following) in name_lists().first_in_other_scripts
            done, wanted = done + 1, is_middle and done - at < _MOST_WORDS
        if done > at + 1 or len(words) == 1:
            yield word.start(), words[done - 1].end()
