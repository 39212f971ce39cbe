"""The values of fields. Personal ones are canaries: so distinctive that finding one anywhere is a leak."""

import string

COUNTRIES = ("DE", "AT", "FR", "US")


def word(random):
    return "".join(random.choice("bdgklmnprstvz") + random.choice("aeiou") for _ in range(5))


def digits(random, count):
    return str(random.randrange(10 ** (count - 1), 10**count))


def new_id(random, style):
    """Long enough that neither a pseudonym nor a number in a report equals one by chance."""
    if style == "number":
        return int(digits(random, 12))
    if style == "digits":
        return "00" + digits(random, 12)
    return "K" + "".join(random.choices(string.ascii_uppercase + string.digits, k=11))


def iban(random):
    account = digits(random, 18)
    return f"DE{98 - int(account + '131400') % 97:02}{account}"


def email(random):
    return f"{word(random)}.{word(random)}@example.org"


MAKERS = {
    "email": email,
    "emails": lambda random: [email(random) for _ in range(random.randint(1, 2))],
    "name": lambda random: f"{word(random).title()} {word(random).title()}",
    "phone": lambda random: f"+49 30 {digits(random, 8)}",
    "ssn": lambda random: f"{random.randint(100, 665)}-{digits(random, 2)}-{digits(random, 4)}",
    "iban": iban,
    "diagnosis": lambda random: f"chronic {word(random)}tis",
    "country": lambda random: random.choice(COUNTRIES),
    "amount": lambda random: random.randrange(1000),
    "status": lambda random: random.choice(("open", "paid", "zurückgegeben", "")),
    "trace": lambda random: f"trace-{random.randrange(16**6):06x}",
}


def canaries(job):
    """Every original of a masked field, in lower case. Aborted records and old rows count too."""
    found = set(map(str.lower, job.planted))
    for record in job.records():
        for item in job.topics[record.role].fields:
            value = record.row.get(item.name)
            if item.action != "keep" and value is not None:
                found.update(str(one).lower() for one in (value if item.type == "list" else [value]))
    return found
